// Takes the credentials out of a reply as it arrives, however the server cuts or escapes them.
#pragma once

#include <jansson.h>

#include "sandbox/net/helper/credentials.h"

struct masking {
    const struct credentials *credentials;
    GString *unread;    // the start of a line, or of a body that is no stream
    GString *word;      // the end of the deltas' text, which the next delta may continue
    json_t *delta;      // the event that brought it, or NULL
    const char *member; // of that event's "delta", which holds the text
};

struct masking masking_new(const struct credentials *credentials);
void masking_clear(struct masking *masking);

// Appends to OUT what is safe to pass on. Returns false if too much has to be held back.
bool masking_feed(struct masking *masking, bool is_stream, const char *bytes, size_t length,
                  GString *out);
// Only for a reply that came whole: what a broken one leaves may be the start of a secret.
void masking_finish(struct masking *masking, bool is_stream, GString *out);
