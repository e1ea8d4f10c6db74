// One socket that never blocks, with the bytes that wait to be written to it.
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <stdbool.h>

struct wire {
    int fd;
    struct event *readable, *writable;
    struct evbuffer *output;
    bool is_ending; // no more will be written, once the output has gone
    bool is_deaf;   // nothing written reaches the other end any more
};

// Takes over FD. CALLBACK runs when it can be read, or written while output waits.
void wire_open(struct wire *wire, struct event_base *base, int fd, event_callback_fn callback,
               void *context);
void wire_close(struct wire *wire);

// Returns 0 at the end, a broken one included, and -1 when there is nothing yet.
ssize_t wire_read(struct wire *wire, void *bytes, size_t size);
void wire_want_input(struct wire *wire, bool is_wanted);
// Runs the callback in a later round of the loop, once the socket can be written.
void wire_call_again(struct wire *wire);

void wire_flush(struct wire *wire);
bool wire_is_flushed(const struct wire *wire);
// So much is waiting that whoever produces it must be held back.
bool wire_is_full(const struct wire *wire);
