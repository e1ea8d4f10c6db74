// The identity of each decoy's file, by which it is known under any name that the skill gives it.
#pragma once

#include <jansson.h>

#include "common/error.h"

// {obj, as in events.jsonl: path} for the regular files that DECOYS, which is decoys.json, lists.
// The jail is furnished, and no step has started.
json_t *objects_of_decoys(const json_t *decoys, int writable_fd, struct error *err);
