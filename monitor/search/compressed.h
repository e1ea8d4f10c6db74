// Compressed streams, found by their signatures wherever they start. A request may hold a part of
// an archive, or one inside a form, so nothing relies on a directory, a checksum or a proper end.
#pragma once

#include "monitor/search/span.h"

// Gets each stream's contents, a large one in overlapping pieces. Returns false to stop the search.
typedef bool contents_visitor(struct span contents, const char *format, void *context);

// Knows gzip, zlib, the members of a zip, bzip2 and xz. A stream that yields nothing is visited
// with no contents, so that the visitor can bound the work.
// Returns whether a long stream took up the last byte, and so may go on beyond it.
bool each_compressed_stream(struct span bytes, contents_visitor *visit, void *context);
