// Which keys a policy file may have, and what each may hold.
#pragma once

#include <jansson.h>

#include "common/error.h"

// Says why a value will not do; the caller adds the file and the key.
typedef bool value_check(const json_t *value, struct error *err);

struct policy_key {
    // "a.b" is member b of a; "a[]" is each element of a; "a.*" is any member of a.
    const char *path;
    value_check *check;
};

// The keys under "network" and "agent", each ended by an empty entry.
extern const struct policy_key network_policy_keys[], agent_policy_keys[];

value_check check_object, check_list, check_text, check_count, check_seconds;

bool policy_check_file(const json_t *document, struct error *err);
