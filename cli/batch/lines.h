// Lists too long to hold: JSON values in a file, one a line. And the keys that name their items.
#pragma once

#include <stdint.h>

#include "common/json.h"
#include "common/scope.h"
#include "common/worker.h"

// An empty list in memory, or -1.
int lines_new(struct error *err);
bool lines_add(int fd, const json_t *value, struct error *err);

// Starts at the top. A list has one reader at a time.
FILE *lines_open(int fd, struct error *err);
// NULL at the end.
json_t *lines_next(FILE *lines);
size_t lines_count(FILE *lines);

struct key {
    char hex[33];
};

// Takes over the reference to VALUE.
struct key key_of(json_t *value);
uint32_t key_number(struct key key);

// Wipes the keys of the model and of GitHub from this process, before it reads anything of a skill.
void forget_credentials(void);

// Starts a worker that has no credentials and sends one message, and returns that.
json_t *ask_worker(const char *name, worker_main *body, void *context, const struct fd_list *keep,
                   struct error *err);
