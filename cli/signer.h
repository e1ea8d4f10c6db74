// The worker that alone holds the key of --sign. The launcher never reads the key, so no process
// that it forks to parse the skill's bytes has a copy.
#pragma once

#include <glib.h>

#include "common/worker.h"

// Returns once the key has been read and found fit.
bool signer_start(struct worker *signer, const char *key_path, struct error *err);

// Sends {"seal": BYTES}, taking over the reference, and returns the answer: {"signature": BYTES}.
json_t *signer_ask(struct worker *signer, json_t *request, struct error *err);
