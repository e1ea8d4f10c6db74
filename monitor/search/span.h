// Borrowed bytes.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

struct span {
    const guchar *at;
    size_t length;
};

static inline struct span span_of_text(const char *text)
{
    return (struct span){(const guchar *)text, strlen(text)};
}

static inline struct span span_of_string(const GString *string)
{
    return (struct span){(const guchar *)string->str, string->len};
}

static inline struct span span_of_bytes(GBytes *bytes)
{
    return (struct span){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static inline bool is_text_byte(guchar byte)
{
    return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\r' || byte == '\t';
}
