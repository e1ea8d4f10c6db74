// The run directory's files/ folder: contents named by their SHA-256, never executable.
#pragma once

#include "common/digest.h"
#include "common/error.h"

// Keeps bytes that are already in memory.
bool store_put(int store_fd, const void *bytes, size_t length, struct sha256 *name,
               struct error *err);

// Content that arrives in pieces. After store_begin() succeeds, end with store_commit() or
// store_abandon().
struct store_draft {
    int store_fd;
    int fd;
    char name[32];
    struct digest digest;
};

bool store_begin(struct store_draft *draft, int store_fd, struct error *err);
bool store_append(struct store_draft *draft, const void *bytes, size_t length, struct error *err);
bool store_commit(struct store_draft *draft, struct sha256 *name, struct error *err);
void store_abandon(struct store_draft *draft);
