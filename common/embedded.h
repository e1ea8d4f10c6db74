// Files built into the binary: all of policies/, every assets/ folder, and the helper programs.
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path; // as in the source tree; "programs/NAME" for a helper program
    const char *data; // followed by a NUL that `size` leaves out
    size_t size;
};

// Sorted by path, and ended by an entry whose path is NULL. cmake/embed.cmake generates it.
extern const struct embedded_file embedded_files[];

const struct embedded_file *embedded_find(const char *path);

// The next file after PREVIOUS (NULL for the first) whose path starts with PREFIX.
const struct embedded_file *embedded_next(const char *prefix, const struct embedded_file *previous);

// A descriptor from which fexecve() runs a helper program, or -1 with errno set.
int embedded_program(const char *name);
