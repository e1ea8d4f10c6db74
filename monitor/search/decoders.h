// Text decodings that make what they can of any input. Each replaces the contents of OUT.
#pragma once

#include "monitor/search/span.h"

// A way to write bytes as digits.
struct radix {
    const char *name;
    unsigned bits;         // in a digit
    unsigned group;        // digits that make a whole number of bytes
    const char *digits[2]; // in the order of their values, and another spelling
    const char *ignored;   // may stand between digits
};

// Ends with a NULL name.
extern const struct radix radixes[];

// The values of the digits, from each run of them that spells at least LEAST bytes.
void gather_digits(GString *out, struct span text, const struct radix *radix, size_t least);
// The bytes that those values spell.
void pack_digits(GString *out, struct span values, const struct radix *radix);

// The stretches of text in bytes that may be binary, a line each.
void gather_text(GString *out, struct span bytes);

void decode_percent(GString *out, struct span text);
// The backslash escapes of JSON, and those that the shell and Python add.
void decode_backslashes(GString *out, struct span text);
// Lists of byte values in decimal.
void decode_decimals(GString *out, struct span text);
// Takes out the white space and punctuation with which a secret can be broken up.
void drop_separators(GString *out, struct span text);
void reverse_bytes(GString *out, struct span bytes);
