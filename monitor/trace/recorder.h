// The way from the raw records of one jail to its two logs, whatever their source: in order,
// decoded, written, and kept within the size limit.
#pragma once

#include <jansson.h>

#include "common/error.h"
#include "monitor/trace/decoder.h"

#define EVENTS_LOG "events.jsonl"
#define STRACE_LOG "strace.log"

struct recorder_setting {
    int events_fd, strace_fd; // stay the caller's
    uint64_t most_bytes;      // of the two together
    struct refusal_test refusal;
    // Gets a message in the form of cli/supervise.h, and its reference.
    void (*notify)(void *context, json_t *news);
    void *context;
};

typedef struct recorder Recorder;

Recorder *recorder_new(const struct recorder_setting *setting);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

// False once a log could not be written; recorder_flush() then has the error.
bool recorder_add(Recorder *recorder, const void *record, size_t size);

// Writes what need wait no longer at NOW_NS, which is G_MAXUINT64 when no more will come.
bool recorder_flush(Recorder *recorder, guint64 now_ns, struct error *err);

bool recorder_has_seen_marker(const Recorder *recorder);

// Events that were given to it and are in no log.
uint64_t recorder_lost(const Recorder *recorder);
