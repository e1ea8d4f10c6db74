// The events and exchanges of a run that pass a filter, a line each: "skillrun show --step 2".
#pragma once

#include "monitor/evidence/evidence.h"
#include "monitor/report/screen.h"

// A record must match every member that is not NULL, and any one value of each.
struct filter {
    char **steps;     // numbers
    char **processes; // pids, or programs' names
    char **kinds;     // kinds of event or exchange, groups of them, or syscalls
    char **paths;     // a part of the path, or a glob for all of it; "~" is the jail's home
    char **hosts;     // a host or a domain above it, an address, or a glob
    gboolean keeps_noise;
};

bool filter_is_set(const struct filter *filter);
bool filter_check(const struct filter *filter, struct error *err);
void filter_clear(struct filter *filter);

// Prints the events and then the exchanges: for people, or with AS_JSON their lines as stored.
void listing_print(struct screen *screen, Evidence *evidence, const struct filter *filter,
                   bool as_json);
