#include "sandbox/net/websocket.h"

enum { FINAL = 0x80, MASKED = 0x80, TYPE_BITS = 0x0f, LENGTH_BITS = 0x7f, MASK_BYTES = 4 };

static size_t length_bytes(const uint8_t *header)
{
    enum { TWO_FOLLOW = 126, EIGHT_FOLLOW = 127 };
    int length = header[1] & LENGTH_BITS;
    if (length == EIGHT_FOLLOW)
        return sizeof(uint64_t);
    return length == TWO_FOLLOW ? sizeof(uint16_t) : 0;
}

static void read_header_byte(struct frame_reader *reader, uint8_t byte)
{
    uint8_t *header = reader->header;
    if (reader->header_length == 0)
        memset(header, 0, sizeof reader->header); // so a frame with no mask has one of zeroes
    header[reader->header_length++] = byte;
    size_t extra = length_bytes(header);
    if (reader->header_length < 2 + extra + (header[1] & MASKED ? MASK_BYTES : 0))
        return;
    reader->left = extra ? 0 : header[1] & LENGTH_BITS;
    for (size_t i = 0; i < extra; i++)
        reader->left = reader->left << 8 | header[2 + i];
    reader->done = reader->header_length = 0;
    reader->has_closed |= (header[0] & TYPE_BITS) == FRAME_CLOSE;
}

void websocket_read(struct frame_reader *reader, const void *bytes, size_t length,
                    GString *payloads)
{
    const uint8_t *next = bytes;
    for (const uint8_t *end = next + length; next < end; next++) {
        if (reader->left == 0) {
            read_header_byte(reader, *next);
            continue;
        }
        const uint8_t *mask = reader->header + 2 + length_bytes(reader->header);
        g_string_append_c(payloads, (char)(*next ^ mask[reader->done++ % MASK_BYTES]));
        reader->left--;
    }
}

GString *websocket_frame(enum frame_type type, const char *text)
{
    const char header[] = {(char)(FINAL | type), (char)strlen(text)};
    return g_string_append(g_string_new_len(header, sizeof header), text);
}

char *websocket_accept(const char *key)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(checksum, (const guchar *)key, -1);
    g_checksum_update(checksum, (const guchar *)"258EAFA5-E914-47DA-95CA-C5AB0DC85B11", -1);
    guint8 digest[20];
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}
