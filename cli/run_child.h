// A run gives up root, so a command that has more to do afterwards runs it in a child.
#pragma once

#include "cli/run_options.h"

struct run_outcome {
    int status; // the exit status that its verdict gives
    char *path; // of its run directory
    bool was_interrupted;
};

void run_outcome_clear(struct run_outcome *outcome);
#define auto_run_outcome __attribute__((cleanup(run_outcome_clear))) struct run_outcome

// The child prints as a run does, gets our signals, and dies with us.
bool run_in_child(const struct run_options *options, const struct identity *identity,
                  struct run_outcome *outcome, struct error *err);
