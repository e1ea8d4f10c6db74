// --variants: the same skill again under other conditions, to wake what waits for them.
#pragma once

#include "cli/run_options.h"

// Keeps each further run in variants/NAME of the first. Returns the exit status of the worst, or
// -1.
int run_variants(const struct run_options *options, const struct identity *identity,
                 struct error *err);
