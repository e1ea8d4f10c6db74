// Which reads are worth recording: those that may bring a process something new. The rules are
// those of docs/events.md, which bpf/flow.h applies in the kernel.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/event.h"

// Datagrams, loopback connections and terminals deliver to something other than the descriptor that
// was written, so they share one box.
enum { COMMON_BOX = 1 };

struct traffic_ends {
    uint64_t inbox, outbox; // what a descriptor reads from and writes to
    uint64_t object, size;
    bool is_stream; // a pipe or a unix stream, where each byte written is read once
};

typedef struct traffic Traffic;

Traffic *traffic_new(void);

// A digest that the skill cannot make collide.
uint64_t traffic_digest(const Traffic *traffic, uint64_t first, uint64_t second);

uint32_t traffic_stream_tag(uint64_t box);

void traffic_note_write(Traffic *traffic, uint64_t outbox, bool is_stream, uint64_t count);

// Notes that READER has taken COUNT bytes, flags EVENT if that was early, and says whether it is
// news.
bool traffic_note_read(Traffic *traffic, const struct traffic_ends *ends, uint64_t reader,
                       uint64_t count, struct raw_event *event);
