// UDP: a DNS query is answered, and any other datagram is recorded. None is ever forwarded.
#pragma once

#include "sandbox/net/state.h"

// Serves one. Returns false when none was waiting.
bool datagram_serve(struct internet *net, int fd);

// Such a datagram reaches no socket unless its group was joined, so it is logged from the capture.
bool datagram_is_multicast(const struct address *destination);
void datagram_record(struct internet *net, const struct peer *peer, int64_t time_us,
                     const void *bytes, size_t length);
