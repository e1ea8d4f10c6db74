#include "monitor/search/opacity.h"

#include "monitor/search/decoders.h"
#include "monitor/search/needles.h"

enum {
    // Random bytes are about three fifths binary; text in any encoding has next to none.
    BINARY_ONE_IN = 8,
    // Random base64, base32 or hex changes between digits, capitals and small letters more often.
    CHANGE_ONE_IN = 6,
    // With punctuation among them it takes more, since formulas and code change often too.
    PUNCTUATED_CHANGE_ONE_IN = 2,
};

static int class_of(guchar byte)
{
    return g_ascii_isdigit(byte) ? 1 : g_ascii_isupper(byte) ? 2 : g_ascii_islower(byte) ? 3 : 0;
}

static bool is_digit_of_radix(guchar byte)
{
    return class_of(byte) != 0 || byte == '+' || byte == '%';
}

// All but what parts the fields of a URL, an id or JSON.
static bool is_unbroken(guchar byte)
{
    return byte > ' ' && byte < 0x80 && !strchr("\"/-&", byte);
}

static bool looks_random(struct span word, size_t change_one_in)
{
    size_t changes = 0;
    for (size_t at = 1; at < word.length; at++) {
        bool starts_name = g_ascii_isupper(word.at[at - 1]) && g_ascii_islower(word.at[at]);
        changes += !starts_name && class_of(word.at[at]) != class_of(word.at[at - 1]);
    }
    return word.length >= TELLING_LENGTH && changes * change_one_in >= word.length;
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

static size_t random_words_size(struct span bytes, bool (*is_in_word)(guchar), size_t change_one_in)
{
    size_t size = 0;
    for (size_t at = 0; at < bytes.length; at++) {
        struct span word = {bytes.at + at, 0};
        for (; at < bytes.length && is_in_word(bytes.at[at]); at++)
            word.length++;
        if (looks_random(word, change_one_in))
            size += word.length;
    }
    return size;
}

size_t opaque_size(struct span bytes)
{
    size_t binary = binary_size(bytes);
    if (binary * BINARY_ONE_IN > bytes.length)
        return bytes.length;
    size_t encoded = random_words_size(bytes, is_digit_of_radix, CHANGE_ONE_IN);
    size_t scrambled = random_words_size(bytes, is_unbroken, PUNCTUATED_CHANGE_ONE_IN);
    g_autoptr(GString) listed = g_string_new(NULL);
    decode_decimals(listed, bytes);
    return MIN(binary + MAX(encoded, scrambled) + listed->len, bytes.length);
}
