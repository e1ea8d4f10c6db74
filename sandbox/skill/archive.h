// Reads a zip or tar archive into a tree, inside a confined worker.
#pragma once

#include "common/tree.h"
#include "sandbox/skill/allowance.h"

// Refuses an entry that leads outside, a device, and more than ALLOWANCE once unpacked.
Tree *archive_to_tree(int fd, struct allowance allowance, struct error *err);

// The file's name, less the endings that archives have.
char *archive_stem(const char *path);
