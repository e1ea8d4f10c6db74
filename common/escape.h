// Makes untrusted bytes safe for JSON and for a terminal.
//
// The reversible escape: a NUL, and each byte that is not part of valid UTF-8, becomes the four
// characters \xHH (lower case). A backslash that would read as such an escape becomes \x5c. All
// else stays as it is, so ordinary text is unchanged and the result is always a UTF-8 C string.
#pragma once

#include <glib.h>
#include <stddef.h>

// Appends the bytes in the reversible escape.
void escape_bytes(GString *out, const void *bytes, size_t length);

// Appends the bytes that escape_bytes() was given.
void unescape_bytes(GString *out, const char *text, size_t length);

// Appends a JSON string, quotes included, whose value is the bytes in the reversible escape.
void escape_as_json(GString *out, const void *bytes, size_t length);

// Returns one line in which control, invisible and direction characters are spelled out.
char *escape_for_terminal(const char *text);
