// Turns the raw records of one jail, from whichever source, into events. It follows the process
// tree, so it must see every record, in order.
#pragma once

#include "monitor/trace/event.h"

// The errno with which the policy refuses a call, or 0. ARCH is an AUDIT_ARCH_*.
struct refusal_test {
    int (*errno_for)(const void *context, uint32_t arch, int number, const uint64_t args[6]);
    const void *context;
};

typedef struct decoder Decoder;

Decoder *decoder_new(struct refusal_test refusal);
void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

enum decoded {
    DECODED_EVENT,
    DECODED_NOTHING, // the record is not one for the logs
    DECODED_DAMAGE,
};

// RAW is aligned, and is SIZE bytes with its fields. Leaves `seq` to the caller.
enum decoded decoder_read(Decoder *decoder, const struct raw_event *raw, size_t size,
                          struct trace_event *event);

bool decoder_has_seen_marker(const Decoder *decoder);
