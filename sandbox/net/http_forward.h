// A request on its way to a real server. It is written anew from what we parsed, so that the server
// cannot read it differently and find a second request in it.
#pragma once

#include "sandbox/net/http_message.h"

// Why REQUEST may not go to PEER although the gate would let it, or NULL.
const char *forward_objection(const struct http_message *request, const struct peer *peer);

GString *forward_head(const struct http_message *request);

// Frames the next piece of the body, in place.
void forward_body(const struct http_message *request, GString *piece);
