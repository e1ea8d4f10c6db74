// Looks for secrets through layers of encoding and compression, in any order and at any offset.
#pragma once

#include <stdint.h>

#include "monitor/search/needles.h"

// LAYERS names what was undone, from the inside out ("gzip, then base64"); it is "" for none. An
// owner is visited once a search, with the fewest layers that showed it.
typedef void secret_visitor(const void *owner, const char *layers, void *context);

enum search_end {
    SEARCH_WHOLE,
    SEARCH_RUNS_ON, // whole, but something compressed may go on in the bytes that follow
    SEARCH_GAVE_UP,
};

// One search's work is a multiple of its input, plus what it takes from *RESERVE: bytes that all
// searches of a run share, for what expands.
enum search_end search_layers(const Needles *needles, struct span bytes, int64_t *reserve,
                              secret_visitor *visit, void *context);
