// A worker has no terminal. What it has to say goes down a pipe, and the launcher copies it out.
#pragma once

#include <stdio.h>

#include "common/worker.h"

// Prints a command's results on OUT. Returns the command's exit status, or -1.
typedef int printer(FILE *out, void *context, struct error *err);

// In the worker.
bool printout_serve(int channel, printer *print, void *context, struct error *err);

// In the launcher: copies the results to standard output, and returns what the printer returned.
int printout_relay(struct worker *worker, struct error *err);
