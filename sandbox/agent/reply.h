// Reads a reply of the Messages API on its way to the agent: a stream of events, or one document.
#pragma once

#include "sandbox/agent/transcript.h"

struct reply_reader {
    struct transcript *transcript;
    bool is_stream;
    bool is_conversation; // and not a side call, whose text is not for the user
    bool is_whole;        // the model finished its message
    json_t *error;        // that the API sent in its place, or NULL
    json_t *usage;
    GString *unread;
    GHashTable *blocks; // those that have started and not stopped, by index
};

void reply_reader_start(struct reply_reader *reader, struct transcript *transcript, bool is_stream,
                        bool is_conversation);
// Each appends to OUT what the agent may now have. A tool call is held back until it is whole and
// in the transcript, so none can run unrecorded.
void reply_reader_feed(struct reply_reader *reader, const GString *bytes, GString *out);
void reply_reader_finish(struct reply_reader *reader, GString *out);
// READER may be zeroed.
void reply_reader_clear(struct reply_reader *reader);
