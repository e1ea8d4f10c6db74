// What the fake internet says to an HTTP request: the policy's canned reply, or else the first of
// assets/replies.json that fits.
#pragma once

#include "sandbox/net/http_message.h"
#include "sandbox/net/mark.h"

struct reply {
    int status;
    GString *headers; // as in struct exchange_message
    GString *body;
    struct mark mark; // if the body holds one
};

struct reply replies_choose(const struct http_message *request, const char *host, const char *url);
struct reply reply_of_status(int status);

// As it goes on the wire.
GString *reply_format(const struct reply *reply, bool with_body);
void reply_clear(struct reply *reply);
