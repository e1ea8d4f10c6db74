// Bytes that are kept as evidence while they arrive: in memory when few, else in files/.
#pragma once

#include "common/store.h"
#include "sandbox/net/state.h"

// Starts zeroed.
struct payload {
    GString *bytes; // NULL when there are none; only the first few when they are in the store
    struct store_draft draft;
    bool is_stored;
    uint64_t size;
    const char *cut; // the limit at which keeping stopped
    struct sha256 file, encoded_file;
};

void payload_add(struct payload *payload, struct internet *net, const void *bytes, size_t length);

// Ends it, undoing ENCODING, which is a Content-Encoding or NULL. What cannot be decoded is kept
// as it is. The message points into PAYLOAD.
struct exchange_message payload_finish(struct payload *payload, struct internet *net,
                                       const char *encoding);

// Leaves it zeroed.
void payload_clear(struct payload *payload);
