// A unified diff of two texts, in time that grows no faster than they do.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Appends the diff that turns BEFORE (NULL for a new file) into AFTER, with headers that name
// a/PATH and b/PATH. It is the shortest one, unless finding that would take too long. Returns false
// if OUT was cut at LIMIT bytes.
bool unified_diff(GString *out, const char *path, GBytes *before, GBytes *after, size_t limit);
