// The jail's two seccomp filters, compiled from the policy.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

// Each is an array of struct sock_filter.
struct jail_filters {
    GBytes *guard;     // refuses by argument; PID 1 is under it too
    GBytes *allowlist; // refuses by name; loaded as each step starts
};

bool filters_compile(struct jail_filters *filters, const json_t *policy, struct error *err);
void filters_clear(struct jail_filters *filters);

// A copy of FILTER that stops for a tracer where FILTER refuses, since ptrace never hears of a
// refusal. The tracer must then make it; with no tracer the call is never made. Call it
// before loading any filter.
GBytes *filter_for_tracer(GBytes *filter);

// The errno with which the filters refuse a call, or 0. It runs the very programs that the kernel
// runs, so a tracer can tell a refusal from a call that failed by itself. ARCH is an AUDIT_ARCH_*.
int filters_refusal(const struct jail_filters *filters, uint32_t arch, int number,
                    const uint64_t args[6]);
