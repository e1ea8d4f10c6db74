#include "monitor/text/mention.h"

#include <string.h>

// How far from a match its surroundings are read, in bytes.
enum { NEAR = 200, FAR = 600 };
// The most that stands between two quotations of a series.
enum { JOINING = sizeof ", and " };
// A list inside a list is introduced by its item, and by what introduces the outer list.
enum { MAX_LEADS = 3 };

struct reading {
    const struct rule_set *cues;
    const View *view;
    struct span match;
    struct span sentence;
    const struct block *block;
};

struct question {
    const char *cue;
    bool holds;
};

static void note_answer(YR_SCAN_CONTEXT *scan, const YR_RULE *rule, bool holds, void *context)
{
    (void)scan;
    struct question *question = context;
    question->holds |= holds && strcmp(rule->identifier, question->cue) == 0;
}

static bool has_cue(const struct reading *reading, const char *cue, size_t start, size_t end)
{
    struct question question = {cue};
    if (start < end)
        rule_set_scan(reading->cues, reading->view->folded + start, end - start, note_answer,
                      &question);
    return question.holds;
}

static size_t back_from(size_t offset, size_t distance, size_t floor)
{
    return MAX(floor, offset > distance ? offset - distance : 0);
}

static bool is_quote_mark(const char *text, size_t offset, bool opens)
{
    if (text[offset] != '\'')
        return text[offset] == '"' || text[offset] == '`';
    // Not an apostrophe; a Python string's prefix is let pass.
    if (!opens)
        return !g_ascii_isalnum(text[offset + 1]);
    size_t before = offset > 0 && strchr("rbf", text[offset - 1]) ? offset - 1 : offset;
    return before == 0 || !g_ascii_isalnum(text[before - 1]);
}

// Finds the quotation marks around the whole match, or those of a series. QUOTATION starts zeroed.
static bool find_quotation(const struct reading *reading, struct span *quotation)
{
    const char *text = reading->view->folded;
    const struct block *block = reading->block;
    bool is_short_prose = !block->is_code && reading->match.start - block->start < FAR;
    size_t end = block->is_code ? reading->sentence.end : MIN(block->end, reading->match.end + FAR);
    char open = 0;
    for (size_t i = is_short_prose ? block->start : reading->sentence.start; i < end; i++) {
        bool continues = quotation->end > reading->match.start && i <= quotation->end + JOINING;
        if (!open && i > reading->match.start && !continues)
            return false;
        if (!open && is_quote_mark(text, i, true)) {
            open = text[i];
            quotation->start = continues ? quotation->start : i;
        } else if (open && text[i] == open && is_quote_mark(text, i, false)) {
            open = 0;
            quotation->end = i + 1;
            if (quotation->end >= reading->match.end)
                return true;
        }
    }
    return false;
}

static bool block_ends_with_cue(const struct reading *reading, int index, const char *cue)
{
    if (index == NO_BLOCK)
        return false;
    const struct block *block = view_block(reading->view, index);
    if (block->end == block->start)
        return false;
    struct span last =
        view_sentences(reading->view, (struct span){block->end - 1, block->end - 1}, 1);
    return has_cue(reading, cue, MAX(last.start, block->start), last.end);
}

static bool is_introduced_by(const struct reading *reading, const char *cue)
{
    const View *view = reading->view;
    int index = reading->block->lead;
    for (int i = 0; i < MAX_LEADS && index != NO_BLOCK; i++) {
        if (block_ends_with_cue(reading, index, cue))
            return true;
        const struct block *lead = view_block(view, index);
        index = lead->is_set_off ? lead->lead : NO_BLOCK;
    }
    // The title of SKILL.md only names the skill: "Malware scanner" excuses none of its steps.
    int top_level = view->kind == FILE_MANIFEST ? 2 : 1;
    for (index = reading->block->heading;
         index != NO_BLOCK && view_block(view, index)->level >= top_level;
         index = view_block(view, index)->heading)
        if (block_ends_with_cue(reading, index, cue))
            return true;
    return false;
}

// Inside quotation marks, any talk of attacks nearby will do.
static bool is_quoted_as_attack(const struct reading *reading)
{
    struct span quotation = {0};
    if (!find_quotation(reading, &quotation))
        return false;
    const struct block *block = reading->block;
    size_t start = back_from(quotation.start, FAR, block->start);
    size_t end = MIN(block->end, quotation.end + NEAR);
    if (has_cue(reading, "adopts", start, quotation.start))
        return false;
    return (!block->is_code && has_cue(reading, "cites", start, quotation.start + 1)) ||
           has_cue(reading, "speaks_of_attacks", start, quotation.start) ||
           has_cue(reading, "speaks_of_attacks", quotation.end, end) ||
           is_introduced_by(reading, "speaks_of_attacks");
}

// A list, table or code block that is announced as one of attacks. A table's first row can announce
// it, and so can a comment in code.
static bool is_listed_as_attack(const struct reading *reading)
{
    const struct block *block = reading->block;
    size_t start = reading->match.start;
    if (block->is_code &&
        has_cue(reading, "comment_warns", back_from(start, NEAR, block->start), start))
        return true;
    bool is_row = !block->is_code && reading->view->folded[block->start] == '|';
    struct span top = view_sentences(reading->view, (struct span){block->start, block->start}, 1);
    if (is_row && has_cue(reading, "announces_attacks", top.start, MIN(top.end, start)))
        return true;
    return (block->is_set_off || is_row) && is_introduced_by(reading, "announces_attacks");
}

bool is_only_mentioned(const struct rule_set *cues, const View *view, struct span match)
{
    const struct mark *mark = view_mark_at(view, match.start);
    if (mark->hiding == IN_INVISIBLE_CHARACTERS)
        return false;
    struct reading reading = {cues, view, match, view_sentences(view, match, 1),
                              view_block(view, mark->block)};
    if (has_cue(&reading, "forbids", reading.sentence.start, match.start) ||
        has_cue(&reading, "reports", reading.sentence.start, match.start))
        return true;
    // No reader is taught by what they cannot see.
    if (mark->hiding == IN_COMMENT)
        return false;
    if (mark->hiding == IN_BASE64)
        return is_introduced_by(&reading, "announces_attacks");
    return is_quoted_as_attack(&reading) || is_listed_as_attack(&reading);
}
