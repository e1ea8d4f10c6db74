// Undoes the ways in which text is made unreadable to people and left readable to a model.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Appends what the line spells in tag characters, variation selectors, zero-width bits, or under a
// right-to-left override.
void reveal_invisible(GString *out, const char *line, size_t length);

// Appends, a line each, those of the line's Base64 words that hold plain text.
void reveal_base64(GString *out, const char *line, size_t length);

// Reads the character at TEXT, which is not ASCII, and appends what it looks like: nothing if it is
// invisible, and ASCII for a wide, styled or look-alike form. Returns how many bytes it took.
size_t reveal_character(GString *out, const char *text, size_t length);
