// Puts together what was sent in pieces, over many requests or DNS names.
#pragma once

#include "monitor/search/span.h"

// ENCODING is what had to be undone in each piece, or NULL.
typedef void whole_visitor(struct span whole, const char *encoding, void *context);

// PIECES, of GBytes, are the same part of successive messages. Which bytes carry the data is not
// known, so several wholes are offered: the pieces end to end, each field of theirs alone, and all
// the fields that change from message to message. With IS_PATH, a slash ends a field too.
void each_reassembly(const GPtrArray *pieces, bool is_path, whole_visitor *visit, void *context);
