// The policy's rules for tool calls that must not run.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/error.h"

// RULES is a checked policy's agent.guard, which outlives the result.
GArray *guard_new(const json_t *rules);

// The id of the first rule that refuses this call, or NULL.
const char *guard_objection(const GArray *guard, const char *tool, const json_t *input);

GRegex *guard_compile(const char *pattern, struct error *err);
