// The tracer worker for hosts and callers that cannot use eBPF. It stops a jail at each recorded
// call, by ptrace and the filter of stops.h, and writes the same logs.
//
// It sends an empty message once it is attached, and then answers requests as in tracer.h.
#pragma once

#include "common/worker.h"
#include "monitor/trace/recorder.h"

struct ptracer_setting {
    const struct identity *identity;
    pid_t jail_pid; // its first process, which has not yet executed PID 1
    int jail_pidfd;
    bool reports_process_limit;   // when no cgroup counts the forks that failed
    struct recorder_setting logs; // less `notify`
};

bool ptracer_start(struct worker *worker, struct ptracer_setting *setting, struct error *err);
