// The tracer worker: reads one jail's ring, confined, and writes its logs.
//
// It waits for a message with the descriptors of events.jsonl and strace.log. It then answers each
// request, once all that the ring holds has been written, with "lost" and with "marker": whether
// PID 1 has been heard. {"finish": true} says that no more will come.
#pragma once

#include "common/worker.h"
#include "monitor/trace/decoder.h"

struct tracer_setting {
    const struct identity *identity;
    uint64_t cgroup_id;
    int freeze_fd;
    size_t ring_size;
    uint64_t most_log_bytes;
    struct refusal_test refusal;
};

// Needs root. Returns when the kernel programs are attached; they go with the worker.
bool tracer_start(struct worker *worker, const struct tracer_setting *setting, struct error *err);
