// An HTTP request or response as it is being read, by http-parser.
#pragma once

#include <http_parser.h>

#include "sandbox/net/payload.h"

enum message_stage { MESSAGE_IN_HEAD, MESSAGE_IN_BODY, MESSAGE_WHOLE, MESSAGE_MALFORMED };

struct http_message {
    struct internet *net;
    http_parser parser;
    enum message_stage stage;
    GString *target;
    GString *headers; // as in struct exchange_message
    struct payload body;
    GString *echo;    // if not NULL, gets the body too
    bool has_no_body; // set for the response to HEAD
    bool is_in_name;
    // What a chunked body says after the size of each chunk.
    GString *extensions;
    bool is_in_extension;
    const char *unseen; // while reading: the first byte that is not known to be body or framing
};

// MESSAGE is zeroed, or has been used.
void http_message_reset(struct http_message *message, struct internet *net,
                        enum http_parser_type type);
void http_message_clear(struct http_message *message);

// Reads until the stage changes, and returns how many bytes that took. No bytes mean the end of
// the stream. At the change to MESSAGE_IN_BODY at least one byte is left, even with no body.
size_t http_message_read(struct http_message *message, const char *bytes, size_t length);

// For the log, with the body decoded.
struct exchange_message http_message_finish(struct http_message *message);

// The first value of a header, or "".
const char *header_value(const GString *headers, const char *name);
void header_add(GString *headers, const char *name, const char *value);
bool header_is(const GString *headers, const char *name, const char *value);
