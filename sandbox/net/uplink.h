// A connection to a real server, which the outbound helper makes and we see as plain text.
#pragma once

#include "sandbox/net/helper/protocol.h"
#include "sandbox/net/state.h"
#include "sandbox/net/wire.h"

struct uplink {
    struct internet *net;
    struct wire wire;
    struct link_outcome outcome;
    size_t outcome_length; // how much of it has come
    const char *cut;
    bool has_ended;
    bool is_end_told;
};

// Sends REQUEST (taking it over) on HELPER's channel. What is sent meanwhile waits for the helper.
// An uplink that cannot be made has ended at once.
struct uplink *uplink_open(struct internet *net, int helper, json_t *request,
                           event_callback_fn callback, void *context);
void uplink_free(struct uplink *uplink);

void uplink_send(struct uplink *uplink, const void *bytes, size_t length);
// Into net->buffer. Returns how much, which may be nothing.
size_t uplink_read(struct uplink *uplink);

// Adds what became of it to the record of an exchange that used it.
void uplink_describe(const struct uplink *uplink, struct exchange_record *record);
