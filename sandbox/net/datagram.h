// UDP: a DNS query is answered, and any other datagram is recorded. None is ever forwarded.
#pragma once

#include "sandbox/net/state.h"

// Serves one. Returns false when none was waiting.
bool datagram_serve(struct internet *net, int fd);
