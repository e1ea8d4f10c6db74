// Writes a tree out as the jail's files.
#pragma once

#include "common/tree.h"

// What lies in a writable place goes beneath WRITABLE_FD, and the rest beneath ROOT_FD.
bool unpack_tree(const Tree *tree, int root_fd, int writable_fd, struct error *err);
