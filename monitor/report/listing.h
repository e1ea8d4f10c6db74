// The events and exchanges of a run that pass a filter, a line each: "skillrun show --step 2".
#pragma once

#include "monitor/report/filter.h"
#include "monitor/report/screen.h"

// Prints the events and then the exchanges: for people, or with AS_JSON their lines as stored.
void listing_print(struct screen *screen, Evidence *evidence, const struct filter *filter,
                   bool as_json);
