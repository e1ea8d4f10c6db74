// A finished run, as the commands that read one meet it: opened here, parsed only in a worker.
#pragma once

#include "cli/printout.h"

struct stored_run {
    char *path; // absolute
    int fd;
    const struct identity *identity;
};

// OPERAND may be NULL, for the latest run.
bool stored_run_open(struct stored_run *run, const char *operand, const struct identity *identity,
                     struct error *err);
void stored_run_close(struct stored_run *run);
#define auto_stored_run __attribute__((cleanup(stored_run_close))) struct stored_run

enum run_access { RUN_READ_ONLY, RUN_WRITABLE };

// In a worker: makes the run's directory all that it can reach.
bool stored_run_confine(const struct stored_run *run, enum run_access access, struct error *err);

// Has a worker that is confined to the run call PRINT, and returns what that returned.
int stored_run_print(const struct stored_run *run, enum run_access access, printer *print,
                     void *context, struct error *err);
