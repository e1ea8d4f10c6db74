// Building blocks of the binary formats that the home holds.
#pragma once

#include <glib.h>
#include <stdint.h>

static inline void append_bytes(GByteArray *out, const void *bytes, size_t length)
{
    g_byte_array_append(out, bytes, (guint)length);
}

static inline void append_big_endian(GByteArray *out, uint64_t number, size_t width)
{
    uint64_t swapped = GUINT64_TO_BE(number);
    append_bytes(out, (const char *)&swapped + sizeof swapped - width, width);
}

// Appends zeros until OUT has LENGTH bytes.
static inline void pad_to(GByteArray *out, size_t length)
{
    guint start = out->len;
    g_byte_array_set_size(out, (guint)length);
    memset(out->data + start, 0, length - start);
}
