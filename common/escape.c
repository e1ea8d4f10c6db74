#include "common/escape.h"

#include <stdbool.h>
#include <string.h>

enum { ESCAPE_LENGTH = 4 };

// The length of the UTF-8 sequence of two or more bytes that starts here, or 0.
static size_t multibyte_length(const char *at, size_t left)
{
    gunichar character = g_utf8_get_char_validated(at, (gssize)MIN(left, 4));
    return character < 0x80 || character > 0x10ffff ? 0 : (size_t)g_utf8_skip[(guchar)*at];
}

static int lower_hex_value(char digit)
{
    return g_ascii_isupper(digit) ? -1 : g_ascii_xdigit_value(digit);
}

// The byte that an escape starting here stands for, or -1.
static int escaped_byte(const char *at, size_t left)
{
    if (left < ESCAPE_LENGTH || at[0] != '\\' || at[1] != 'x')
        return -1;
    int high = lower_hex_value(at[2]);
    int low = lower_hex_value(at[3]);
    if (high < 0 || low < 0)
        return -1;
    int byte = high * 16 + low;
    return byte == 0 || byte == '\\' || byte >= 0x80 ? byte : -1;
}

static void append_hex(GString *out, const char *prefix, guchar byte)
{
    static const char digits[] = "0123456789abcdef";
    while (*prefix)
        g_string_append_c(out, *prefix++);
    g_string_append_c(out, digits[byte >> 4]);
    g_string_append_c(out, digits[byte & 15]);
}

static void append_json_ascii(GString *out, guchar byte)
{
    if (byte == '\n' || byte == '"' || byte == '\\') {
        g_string_append_c(out, '\\');
        g_string_append_c(out, byte == '\n' ? 'n' : (char)byte);
    } else {
        append_hex(out, "\\u00", byte);
    }
}

static inline bool is_plain(guchar byte)
{
    return byte >= 0x20 && byte < 0x7f && byte != '\\' && byte != '"';
}

static void append_escaped(GString *out, const char *at, size_t length, bool in_json)
{
    const char *end = at + length;
    while (at < end) {
        const char *plain = at;
        while (at < end && is_plain((guchar)*at))
            at++;
        g_string_append_len(out, plain, at - plain);
        if (at == end)
            break;

        guchar byte = (guchar)*at;
        size_t left = (size_t)(end - at);
        size_t sequence = byte >= 0x80 ? multibyte_length(at, left) : 0;
        if (sequence > 0)
            g_string_append_len(out, at, (gssize)sequence);
        else if (byte == 0 || byte >= 0x80 || escaped_byte(at, left) >= 0)
            append_hex(out, in_json ? "\\\\x" : "\\x", byte);
        else if (in_json)
            append_json_ascii(out, byte);
        else
            g_string_append_c(out, (char)byte);
        at += MAX(sequence, 1);
    }
}

void escape_bytes(GString *out, const void *bytes, size_t length)
{
    if (length > 0)
        append_escaped(out, bytes, length, false);
}

void escape_as_json(GString *out, const void *bytes, size_t length)
{
    g_string_append_c(out, '"');
    if (length > 0)
        append_escaped(out, bytes, length, true);
    g_string_append_c(out, '"');
}

void unescape_bytes(GString *out, const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        int byte = text[at] == '\\' ? escaped_byte(text + at, length - at) : -1;
        g_string_append_c(out, byte < 0 ? text[at] : (char)byte);
        at += byte < 0 ? 1 : ESCAPE_LENGTH;
    }
}

static bool is_visible(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *escape_for_terminal(const char *text)
{
    GString *out = g_string_new(NULL);
    for (size_t left = strlen(text); left > 0;) {
        size_t sequence = multibyte_length(text, left);
        if (sequence > 0 && is_visible(g_utf8_get_char(text)))
            g_string_append_len(out, text, (gssize)sequence);
        else if (sequence > 0)
            g_string_append_printf(out, "\\u{%x}", g_utf8_get_char(text));
        else if (g_ascii_isprint(*text))
            g_string_append_c(out, *text);
        else if (*text == '\n' || *text == '\t')
            g_string_append(out, *text == '\n' ? "\\n" : "\\t");
        else
            append_hex(out, "\\x", (guchar)*text);
        text += MAX(sequence, 1);
        left -= MAX(sequence, 1);
    }
    return g_string_free(out, FALSE);
}
