// As much of WebSocket framing as it takes to read what is said: a client masks all that it sends.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum frame_type { FRAME_TEXT = 1, FRAME_CLOSE = 8 };

// Starts zeroed.
struct frame_reader {
    uint8_t header[14];
    size_t header_length;
    uint64_t done, left; // of the frame's payload
    bool has_closed;
};

// Appends the payloads that the next bytes of the stream hold.
void websocket_read(struct frame_reader *reader, const void *bytes, size_t length,
                    GString *payloads);

// A server's frame. TEXT is shorter than 126 bytes.
GString *websocket_frame(enum frame_type type, const char *text);

// The Sec-WebSocket-Accept for a Sec-WebSocket-Key.
char *websocket_accept(const char *key);
