// How much more intake may read.
#pragma once

#include <stddef.h>

#include "common/error.h"

struct allowance {
    size_t bytes, entries; // spent so far
    size_t most_bytes, most_entries;
    const char *bytes_key, *entries_key; // under "limits" in the policy, for the refusal
};

bool allowance_spend(struct allowance *allowance, size_t entries, size_t bytes, struct error *err);
