// Names that a call was given, made absolute.
#pragma once

#include "monitor/trace/put.h"

// Sets OUT to NAME, starting from FOLDER unless it is absolute, with no ".", ".." or repeated
// slash. `at` is NULL in the result when a relative name has no folder.
struct span path_join(GString *out, struct span folder, struct span name);

// The folder that holds an absolute PATH.
struct span path_parent(struct span path);
