// What a connection can speak. Each *_start() makes that its protocol, from the present input on.
#pragma once

#include "sandbox/net/connection.h"

// How long we wait before answering a peer whose turn it is not.
enum { PROMPT_MS = 150 };

// A client of the web must not be answered out of turn, and may be slow to begin.
static inline int web_silence_ms(const struct internet *net)
{
    return net->silence_ms + net->silence_ms / 2;
}

// Tells the protocol from the first bytes.
void opening_start(struct connection *connection);
void dns_start(struct connection *connection);
void http_start(struct connection *connection);

// Any other bytes. With an ERROR, a static string, they are only recorded: never forwarded.
void raw_start(struct connection *connection, const char *error);
void raw_start_on_alarm(struct connection *connection);
// After an upgrade. The frames go to the connection's uplink, if it has one.
void raw_start_websocket(struct connection *connection);
// Records the input of a connection that is being closed.
void raw_record_rest(struct connection *connection);
