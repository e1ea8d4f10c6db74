// What is said to the outbound helper, on the channel that is its descriptor 3.
//
//   {"download": URL, "limit": BYTES} and a file    answered by {} or an error
//   {"network": SECTION}                            the policy, once, from the launcher; answered
//   by {}
//   {"host": NAME, "port": N, "tls": BOOL} and a stream socket
//       not answered on the channel. The socket gets a struct link_outcome and then, if the helper
//       has connected, carries the plain text in both directions.
#pragma once

#include "common/address.h"

enum { OUTBOUND_CHANNEL_FD = 3 };

struct link_outcome {
    uint8_t is_refused;
    struct address_text address; // the server's, or its proxy's
    char error[256];             // empty when connected
};
