// Answers and records DNS queries. Nothing is ever asked of a real resolver on the skill's behalf.
#pragma once

#include "sandbox/net/state.h"

// Returns the answer, or NULL, having recorded nothing, when the bytes are not a query.
GString *dns_answer(struct internet *net, const struct peer *peer, bool is_udp, const void *query,
                    size_t length);
