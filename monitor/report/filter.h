// Which events and exchanges "skillrun show" lists.
#pragma once

#include "monitor/report/facts.h"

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

// Whether a listing for people leaves the event out as loader noise.
bool filter_hides(const struct filter *filter, const struct event *event);

// A filter, applied to one run.
typedef struct sieve Sieve;

Sieve *sieve_new(const struct filter *filter, Evidence *evidence);
void sieve_free(Sieve *sieve);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sieve, sieve_free)

// PROGRAM is the name of what the record's process is running.
bool sieve_passes_event(const Sieve *sieve, struct event *event, const char *program);
bool sieve_passes_exchange(const Sieve *sieve, const struct exchange *exchange,
                           const char *program);
