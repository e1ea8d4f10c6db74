// Appending to a GString without a call into GLib, for the few lines that run for every event.
// These leave the string without its NUL.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

// Bytes that belong to someone else. `at` is NULL when there are none to be had.
struct span {
    const char *at;
    size_t size;
};

static inline struct span span_of(const GString *string)
{
    return (struct span){string->str, string->len};
}

static inline void put_bytes(GString *out, const char *bytes, size_t size)
{
    if (G_UNLIKELY(out->len + size >= out->allocated_len)) {
        g_string_append_len(out, bytes, (gssize)size);
        return;
    }
    memcpy(out->str + out->len, bytes, size);
    out->len += size;
}

static inline void put(GString *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static inline void put_char(GString *out, char character)
{
    put_bytes(out, &character, 1);
}

// With zeros in front, up to WIDTH digits.
static inline void put_digits(GString *out, uint64_t value, unsigned base, size_t width)
{
    char digits[24];
    size_t start = sizeof digits;
    do
        digits[--start] = "0123456789abcdef"[value % base];
    while ((value /= base) != 0 || sizeof digits - start < width);
    put_bytes(out, digits + start, sizeof digits - start);
}

static inline void put_number(GString *out, int64_t value)
{
    if (value < 0)
        put_char(out, '-');
    put_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, 1);
}

static inline void put_hex(GString *out, uint64_t value)
{
    if (value != 0)
        put(out, "0x");
    put_digits(out, value, 16, 1);
}

// Takes the next string off a vector, whose strings each end with a NUL.
static inline struct span span_next_item(struct span *vector)
{
    struct span item = {vector->at, strnlen(vector->at, vector->size)};
    size_t taken = MIN(item.size + 1, vector->size);
    *vector = (struct span){vector->at + taken, vector->size - taken};
    return item;
}
