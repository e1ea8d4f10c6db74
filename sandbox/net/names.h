// Gives each name an address of its own, the same in every run, so that a connection tells which
// name it is for.
#pragma once

#include <stddef.h>

#include "common/address.h"

struct names *names_new(size_t most);
void names_free(struct names *names);

// NAME is in lower case. Past the limit it returns false, and an address that has no name.
bool names_assign(struct names *names, const char *name, struct address *address);

// The name that was given ADDRESS, or NULL. It lasts as long as NAMES.
const char *names_find(const struct names *names, const struct address *address);
