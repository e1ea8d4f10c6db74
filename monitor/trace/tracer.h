// The tracer worker: loads the kernel programs, gives up root, and turns one jail's ring into logs.
//
// It sends an empty message once the programs are attached, and waits for one with the descriptors
// of events.jsonl and strace.log. It then answers each request, when all that the ring holds has
// been written, with "lost" and with "marker": whether PID 1 has been heard. {"finish": true} says
// that no more will come.
#pragma once

#include "common/worker.h"
#include "monitor/trace/probe.h"
#include "monitor/trace/recorder.h"

struct tracer_setting {
    const struct identity *identity;
    uint64_t cgroup_id;
    int freeze_fd;
    size_t ring_size;
    uint64_t most_log_bytes;
    struct refusal_test refusal;
    struct probe_pool *pool; // NULL to load programs for this jail alone; else closed once joined
    unsigned slot;
};

// Needs root. Returns at once, since loading is the longest part of a run's set-up.
bool tracer_start(struct worker *worker, struct tracer_setting *setting, struct error *err);

// The messages that either tracer sends. CHANNEL points at the descriptor, and LOST counts what
// never reached the recorder.
void tracer_send_notice(void *channel, json_t *news);
json_t *tracer_answer(const Recorder *recorder, uint64_t lost);
