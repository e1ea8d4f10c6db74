// The blocks of a Markdown file, and what introduces each.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { NO_BLOCK = -1 };

// It lasts until the next one starts.
struct block {
    unsigned first_line;
    bool is_code;
    bool is_set_off;   // in a list, a quotation or a code block
    int lead;          // the paragraph just before it or before what holds it, or NO_BLOCK
    int heading;       // of the section that it is in, or NO_BLOCK
    int level;         // of a heading; else 0
    size_t start, end; // in the view, which fills them in
};

// Both return an array of struct block, in order, of which the first starts at line 1.
GArray *outline_of_markdown(const char *text, size_t length);
GArray *outline_of_code(void);
