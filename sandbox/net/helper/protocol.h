// What is said to the outbound helper, on the channel that is its descriptor 3.
//
//   {"download": URL, "limit": BYTES} and a file    answered by {} or an error
//   {"network": SECTION}                            the policy, once, from the launcher; answered
//   by {}
//   {"host": NAME, "port": N, "tls": BOOL} and a stream socket
//       not answered on the channel. The socket gets a struct link_outcome and then, if the helper
//       has connected, carries the plain text in both directions.
//   {"model": {"key_pool": PATH, "first_key": N, "requests": N, "screens": BOOL}}
//       once, from the launcher; answered by {"credential": SOURCE, "host": NAME} or an error.
//       If it screens, the answer waits for {NAME: TEXT, ...} and a packed tree: what the jail will
//       be given, which must not hold the credential.
//   {"target": PATH, "headers": {...}, "length": N} and a stream socket, which brings the body
//       the socket gets a struct link_outcome and then an HTTP response, which its closing ends.
#pragma once

#include <glib.h>

#include "common/address.h"

enum { OUTBOUND_CHANNEL_FD = 3, LARGEST_MODEL_MESSAGE = 32 << 20 };

#define KEY_VARIABLE "ANTHROPIC_API_KEY"
#define TOKEN_VARIABLE "ANTHROPIC_AUTH_TOKEN"
#define LOGIN_VARIABLE "CLAUDE_CREDENTIALS_FILE"
#define BASE_URL_VARIABLE "ANTHROPIC_BASE_URL"

#define MESSAGES_PATH "/v1/messages"
#define COUNTING_PATH MESSAGES_PATH "/count_tokens"
#define EVENT_STREAM "text/event-stream"
// The only headers of a model request that leave.
#define MODEL_HEADERS "anthropic-version", "anthropic-beta", "user-agent", "x-app"

static inline bool is_model_target(const char *target)
{
    return g_strv_contains((const char *[]){MESSAGES_PATH, MESSAGES_PATH "?beta=true",
                                            COUNTING_PATH, COUNTING_PATH "?beta=true", NULL},
                           target);
}

struct link_outcome {
    uint8_t is_refused;
    struct address_text address; // the server's, or its proxy's
    char error[256];             // empty when connected
};
