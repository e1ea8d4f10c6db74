// Reads a zip or tar archive into a tree, inside a confined worker.
#pragma once

#include "common/tree.h"
#include "sandbox/skill/allowance.h"

// libarchive brings libxml2 and ICU, which would slow every start. So it is loaded only when it is
// needed: by this call, which must come before the worker is confined.
bool archive_load_library(struct error *err);

// Refuses an entry that leads outside, a device, and more than ALLOWANCE once unpacked.
Tree *archive_to_tree(int fd, struct allowance allowance, struct error *err);

// The file's name, less the endings that archives have.
char *archive_stem(const char *path);
