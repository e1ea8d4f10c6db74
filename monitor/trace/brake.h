// Holds a jail back while its ring is filling faster than it is read, by freezing its cgroup.
//
// It is a thread of its own, since the reader may be stuck in a write, and a real-time one where
// the host allows, since it has to get ahead of however many busy processes the jail has.
#pragma once

#include <stddef.h>

#include "common/error.h"

// The syscalls that brake_start() and the thread make, beyond those of any worker.
#define BRAKE_CALLS "sched_setscheduler", "setpriority"

// Before privileges go: raises this thread's priority as far as may be, for the brake to inherit.
void brake_claim_priority(void);

// Starts the thread, which lasts as long as the process, and gives this one its usual priority.
bool brake_start(int ring_fd, size_t ring_size, int freeze_fd, struct error *err);
