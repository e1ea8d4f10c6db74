#include "sandbox/net/wire.h"

#include <sys/socket.h>

#include "common/scope.h"

enum { FULL_BYTES = 32 * 1024 };

void wire_open(struct wire *wire, struct event_base *base, int fd, event_callback_fn callback,
               void *context)
{
    *wire = (struct wire){fd, event_new(base, fd, EV_READ | EV_PERSIST, callback, context),
                          event_new(base, fd, EV_WRITE, callback, context), evbuffer_new()};
}

void wire_close(struct wire *wire)
{
    event_free(wire->readable);
    event_free(wire->writable);
    evbuffer_free(wire->output);
    close_fd(&wire->fd);
}

ssize_t wire_read(struct wire *wire, void *bytes, size_t size)
{
    ssize_t count = read(wire->fd, bytes, size);
    return count < 0 && errno != EAGAIN ? 0 : count;
}

void wire_want_input(struct wire *wire, bool is_wanted)
{
    if (is_wanted)
        event_add(wire->readable, NULL);
    else
        event_del(wire->readable);
}

void wire_call_again(struct wire *wire)
{
    event_add(wire->writable, NULL);
}

void wire_flush(struct wire *wire)
{
    if (!wire->is_deaf && !wire_is_flushed(wire) && evbuffer_write(wire->output, wire->fd) < 0 &&
        errno != EAGAIN)
        wire->is_deaf = true;
    if (wire->is_deaf) {
        evbuffer_drain(wire->output, evbuffer_get_length(wire->output));
    } else if (!wire_is_flushed(wire)) {
        wire_call_again(wire);
    } else if (wire->is_ending) {
        shutdown(wire->fd, SHUT_WR);
        wire->is_deaf = true;
    }
}

bool wire_is_flushed(const struct wire *wire)
{
    return evbuffer_get_length(wire->output) == 0;
}

bool wire_is_full(const struct wire *wire)
{
    return evbuffer_get_length(wire->output) >= FULL_BYTES;
}
