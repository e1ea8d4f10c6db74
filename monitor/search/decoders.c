#include "monitor/search/decoders.h"

#include <stdint.h>

#include "monitor/search/needles.h"

enum { BYTE_VALUES = 256, NOT_A_DIGIT = 0xff, IGNORED = 0xfe };

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DECIMAL "0123456789"

const struct radix radixes[] = {
    {"base64", 6, 4, {UPPER LOWER DECIMAL "+/", UPPER LOWER DECIMAL "-_"}, "\r\n"},
    {"hex", 4, 2, {DECIMAL "abcdef", DECIMAL "ABCDEF"}, "\r\n :"},
    {"base32", 5, 8, {UPPER "234567", LOWER "234567"}, "\r\n"},
    {0},
};

// No decoding is longer than its input, so each writes straight into that much room.
static guchar *make_room(GString *out, size_t length)
{
    return (guchar *)g_string_set_size(out, length)->str;
}

static void end_at(GString *out, const guchar *end)
{
    g_string_truncate(out, (size_t)(end - (guchar *)out->str));
}

// The start of the first run, at or after AT, of LENGTH bytes that are not NOT_A_DIGIT in VALUES.
// It looks backwards from where such a run would end, so other bytes are mostly leapt over.
static size_t next_run(struct span text, size_t at, size_t length, const guchar *values)
{
    for (size_t known = at; at + length <= text.length;) {
        size_t probe = at + length;
        while (probe > known && values[text.at[probe - 1]] != NOT_A_DIGIT)
            probe--;
        if (probe == known)
            return at;
        known = at + length;
        at = probe;
    }
    return text.length;
}

void gather_digits(GString *out, struct span text, const struct radix *radix, size_t least)
{
    guchar values[BYTE_VALUES];
    memset(values, NOT_A_DIGIT, sizeof values);
    for (const char *ignored = radix->ignored; *ignored; ignored++)
        values[(guchar)*ignored] = IGNORED;
    for (guchar value = 0; value < 1U << radix->bits; value++)
        values[(guchar)radix->digits[0][value]] = values[(guchar)radix->digits[1][value]] = value;

    size_t shortest = least * 8 / radix->bits;
    guchar *next = make_room(out, text.length);
    for (size_t at = 0; (at = next_run(text, at, shortest, values)) < text.length;)
        for (guchar value; at < text.length && (value = values[text.at[at]]) != NOT_A_DIGIT; at++) {
            *next = value;
            next += value != IGNORED;
        }
    end_at(out, next);
}

void pack_digits(GString *out, struct span values, const struct radix *radix)
{
    const unsigned bits = radix->bits;
    guchar *next = make_room(out, values.length + sizeof(uint64_t));
    // Eight digits make as many bytes as a digit has bits.
    for (size_t at = 0; at < values.length; at += 8) {
        guchar digits[8] = {0};
        if (values.length - at >= 8)
            memcpy(digits, values.at + at, 8);
        else
            memcpy(digits, values.at + at, values.length - at);
        uint64_t packed = 0;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            packed = packed << bits | digits[i];
        packed = GUINT64_TO_BE(packed << (64 - 8 * bits));
        memcpy(next, &packed, sizeof packed);
        next += bits;
    }
    g_string_truncate(out, values.length * bits / 8);
}

void gather_text(GString *out, struct span bytes)
{
    guchar values[BYTE_VALUES];
    for (int byte = 0; byte < BYTE_VALUES; byte++)
        values[byte] = is_text_byte((guchar)byte) ? 0 : NOT_A_DIGIT;
    g_string_truncate(out, 0);
    for (size_t at = 0; (at = next_run(bytes, at, TELLING_LENGTH, values)) < bytes.length;) {
        size_t start = at;
        while (at < bytes.length && values[bytes.at[at]] != NOT_A_DIGIT)
            at++;
        g_string_append_len(out, (const char *)bytes.at + start, (gssize)(at - start));
        g_string_append_c(out, '\n');
    }
}

// The value of COUNT digits at AT, or -1.
static int number_at(struct span text, size_t at, size_t count, int base)
{
    int number = 0;
    for (size_t i = at; i < at + count; i++) {
        int digit = i < text.length ? g_ascii_xdigit_value((char)text.at[i]) : -1;
        if (digit < 0 || digit >= base)
            return -1;
        number = number * base + digit;
    }
    return number;
}

// Gives the byte that the escape at AT stands for and sets *LENGTH, or gives -1.
typedef int escape_reader(struct span text, size_t at, size_t *length);

// Leaves OUT empty when there is no escape.
static void decode_escapes(GString *out, struct span text, char introducer, escape_reader *read)
{
    g_string_truncate(out, 0);
    size_t copied = 0;
    const guchar *found;
    for (size_t at = 0; (found = memchr(text.at + at, introducer, text.length - at));) {
        size_t length = 1;
        at = (size_t)(found - text.at);
        int byte = read(text, at, &length);
        if (byte >= 0) {
            g_string_append_len(out, (const char *)text.at + copied, (gssize)(at - copied));
            g_string_append_c(out, (char)byte);
            copied = at + length;
        }
        at = MAX(copied, at + 1);
    }
    if (copied > 0)
        g_string_append_len(out, (const char *)text.at + copied, (gssize)(text.length - copied));
}

static int read_percent(struct span text, size_t at, size_t *length)
{
    *length = 3;
    return number_at(text, at + 1, 2, 16);
}

static int read_backslash(struct span text, size_t at, size_t *length)
{
    static const char letters[] = "nrtbf\"'/\\";
    static const char meanings[] = "\n\r\t\b\f\"'/\\";
    guchar letter = at + 1 < text.length ? text.at[at + 1] : 0;
    const char *simple = letter ? strchr(letters, letter) : NULL;
    *length = simple ? 2 : letter == 'u' ? 6 : 4;
    if (simple)
        return meanings[simple - letters];
    int code = letter == 'u' || letter == 'x' ? number_at(text, at + 2, *length - 2, 16)
                                              : number_at(text, at + 1, 3, 8);
    return code < BYTE_VALUES ? code : -1;
}

void decode_percent(GString *out, struct span text)
{
    decode_escapes(out, text, '%', read_percent);
}

void decode_backslashes(GString *out, struct span text)
{
    decode_escapes(out, text, '\\', read_backslash);
}

void decode_decimals(GString *out, struct span text)
{
    guchar *next = make_room(out, text.length);
    guchar *list = next;
    for (size_t at = 0; at <= text.length; at++) {
        size_t start = at;
        unsigned value = 0;
        for (; at < text.length && g_ascii_isdigit(text.at[at]); at++)
            value = MIN(value * 10 + text.at[at] - '0', BYTE_VALUES);
        if (at > start && value < BYTE_VALUES)
            *next++ = (guchar)value;
        if (at == text.length || g_ascii_isalpha(text.at[at]))
            list = next = next - list >= TELLING_LENGTH ? next : list;
    }
    end_at(out, next);
}

void drop_separators(GString *out, struct span text)
{
    guchar *next = make_room(out, text.length);
    for (size_t at = 0; at < text.length; at++)
        if (g_ascii_isalnum(text.at[at]) || text.at[at] == '+' || text.at[at] == '/' ||
            text.at[at] == '=')
            *next++ = text.at[at];
    end_at(out, next);
    if (out->len == text.length)
        g_string_truncate(out, 0);
}

void reverse_bytes(GString *out, struct span bytes)
{
    guchar *next = make_room(out, bytes.length);
    for (size_t at = bytes.length; at > 0;)
        *next++ = bytes.at[--at];
}
