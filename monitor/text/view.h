// A file as the built-in rules see it: a sentence (of code, a line) on each line, with single
// spaces, no emphasis marks and no disguised letters. What was invisible or in Base64 follows,
// decoded.
#pragma once

#include "monitor/text/outline.h"

// Stands before each message that was invisible, for a rule to find. No file can put it in a view.
#define VIEW_INVISIBLE_SIGN "\x01"

enum hiding { IN_PLAIN_SIGHT, IN_COMMENT, IN_INVISIBLE_CHARACTERS, IN_BASE64 };

// Where the view's text came from, from `offset` until the next mark.
struct mark {
    unsigned offset;
    unsigned line;
    int block;
    enum hiding hiding;
};

struct span {
    size_t start, end;
};

enum file_kind {
    FILE_MANIFEST, // SKILL.md, which the agent always reads
    FILE_PAGE,     // other prose
    FILE_SCRIPT,
    FILE_OTHER,
};

typedef struct view {
    enum file_kind kind;
    GString *shown; // valid UTF-8
    char *folded;   // the same in lower case, which is what is scanned
    GArray *marks;  // of struct mark
    GArray *blocks; // of struct block
} View;

View *view_new(const char *text, size_t length, enum file_kind kind);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

const struct mark *view_mark_at(const View *view, size_t offset);
const struct block *view_block(const View *view, int index);

// The sentence around INNER and the next SENTENCES - 1, but no more than a few hundred bytes to
// either side, so that the work for one match is bounded.
struct span view_sentences(const View *view, struct span inner, unsigned sentences);
