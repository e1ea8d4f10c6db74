// Policies: JSON files, built in or the user's, that may extend one another.
#pragma once

#include <jansson.h>

#include "common/error.h"

// Returns the policy in force: every file of the chain checked and merged, with a value for every
// key. NAME is a built-in policy's, or else a path.
json_t *policy_load(const char *name, struct error *err);

// Objects merge, lists grow, and anything else is replaced.
void policy_merge(json_t *inherited, json_t *changes);

// A value under "limits".
double policy_limit(const json_t *policy, const char *name);

// The number of a socket family as a policy names it, or -1.
int policy_socket_family(const char *name);
