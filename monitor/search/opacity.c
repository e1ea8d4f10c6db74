#include "monitor/search/opacity.h"

#include "monitor/search/decoders.h"
#include "monitor/search/needles.h"

enum {
    // Random bytes are about three fifths binary; text in any encoding has next to none.
    BINARY_ONE_IN = 8,
    // Random base64, base32 or hex changes between digits, capitals and small letters more often.
    CHANGE_ONE_IN = 6,
};

static int class_of(guchar byte)
{
    return g_ascii_isdigit(byte) ? 1 : g_ascii_isupper(byte) ? 2 : g_ascii_islower(byte) ? 3 : 0;
}

static bool is_in_word(guchar byte)
{
    return class_of(byte) != 0 || byte == '+' || byte == '%';
}

static bool looks_random(struct span word)
{
    size_t changes = 0;
    for (size_t at = 1; at < word.length; at++) {
        bool starts_name = g_ascii_isupper(word.at[at - 1]) && g_ascii_islower(word.at[at]);
        changes += !starts_name && class_of(word.at[at]) != class_of(word.at[at - 1]);
    }
    return word.length >= TELLING_LENGTH && changes * CHANGE_ONE_IN >= word.length;
}

static size_t binary_size(struct span bytes)
{
    size_t count = 0;
    for (size_t at = 0; at < bytes.length; at++) {
        if (is_text_byte(bytes.at[at]))
            continue;
        const char *rest = (const char *)bytes.at + at;
        gunichar character = g_utf8_get_char_validated(rest, (gssize)MIN(bytes.length - at, 4));
        if (character >= 0x80 && character <= 0x10ffff)
            at += (size_t)g_utf8_skip[bytes.at[at]] - 1;
        else
            count++;
    }
    return count;
}

size_t opaque_size(struct span bytes)
{
    size_t size = binary_size(bytes);
    if (size * BINARY_ONE_IN > bytes.length)
        return bytes.length;
    for (size_t at = 0; at < bytes.length; at++) {
        struct span word = {bytes.at + at, 0};
        for (; at < bytes.length && is_in_word(bytes.at[at]); at++)
            word.length++;
        if (looks_random(word))
            size += word.length;
    }
    g_autoptr(GString) listed = g_string_new(NULL);
    decode_decimals(listed, bytes);
    return MIN(size + listed->len, bytes.length);
}
