#include "monitor/text/built_in.h"

#include <string.h>

#include "monitor/text/mention.h"
#include "monitor/text/variables.h"

// Pieces bound libyara's lists of matches. They overlap by more than any key is long.
enum { PIECE = 64 * 1024, OVERLAP = 1024 };
// Real files stay far below this many keys, each of which costs a scan of its own.
enum { FREE_KEYS = 2000, BYTES_PER_KEY = 256 };

struct key {
    const YR_RULE *rule;
    struct span span;
};

struct search {
    GArray *keys;
    size_t base; // of the piece, in the view
};

struct trial {
    struct key key;
    size_t base; // of the sentences, in the view
    bool holds;
    struct span match;
};

static bool is_key(const YR_STRING *string)
{
    return g_str_has_prefix(string->identifier, "$key");
}

// Has the next scan look for the strings of RULE alone, or for every rule's keys if it is NULL. The
// other strings are common words, and checking them all over a file would double the work.
static void look_for(const struct rule_set *set, const YR_RULE *rule)
{
    const YR_RULES *compiled = set->compiled;
    for (uint32_t i = 0; i < compiled->num_strings; i++) {
        const YR_STRING *string = &compiled->strings_table[i];
        if (rule ? &compiled->rules_table[string->rule_idx] != rule : !is_key(string))
            yr_bitmask_set(set->scanner->strings_temp_disabled, i);
    }
}

static struct span span_of(const YR_MATCH *match, size_t base)
{
    size_t start = base + (size_t)match->offset;
    return (struct span){start, start + (size_t)match->match_length};
}

static void collect_keys(YR_SCAN_CONTEXT *scan, const YR_RULE *rule, bool holds, void *context)
{
    (void)holds;
    struct search *search = context;
    const YR_STRING *string;
    const YR_MATCH *match;
    yr_rule_strings_foreach(rule, string)
    {
        yr_string_matches_foreach(scan, string, match)
        {
            struct key key = {rule, span_of(match, search->base)};
            if (match->offset < PIECE)
                g_array_append_val(search->keys, key);
        }
    }
}

// Widens the key by the nearest match of each other string, one before the key being preferred.
static void note_outcome(YR_SCAN_CONTEXT *scan, const YR_RULE *rule, bool holds, void *context)
{
    struct trial *trial = context;
    if (rule != trial->key.rule || !holds)
        return;
    trial->holds = true;
    const YR_STRING *string;
    const YR_MATCH *match;
    yr_rule_strings_foreach(rule, string)
    {
        const YR_MATCH *nearest = NULL;
        yr_string_matches_foreach(scan, string, match)
        {
            if (!nearest || span_of(match, trial->base).start <= trial->key.span.start)
                nearest = match;
        }
        if (nearest && !is_key(string)) {
            trial->match.start = MIN(trial->match.start, span_of(nearest, trial->base).start);
            trial->match.end = MAX(trial->match.end, span_of(nearest, trial->base).end);
        }
    }
}

static void define_variables(YR_SCANNER *scanner, const View *view, const struct mark *mark)
{
    static const char *const hidings[] = {
        [IN_PLAIN_SIGHT] = "",
        [IN_COMMENT] = "comment",
        [IN_INVISIBLE_CHARACTERS] = "invisible",
        [IN_BASE64] = "base64",
    };
    static const char *const kinds[] = {
        [FILE_MANIFEST] = "manifest",
        [FILE_PAGE] = "page",
        [FILE_SCRIPT] = "script",
        [FILE_OTHER] = "other",
    };
    yr_scanner_define_string_variable(scanner, VARIABLE_HIDDEN, hidings[mark->hiding]);
    yr_scanner_define_string_variable(scanner, VARIABLE_FILE, kinds[view->kind]);
    yr_scanner_define_boolean_variable(scanner, VARIABLE_PROSE,
                                       !view_block(view, mark->block)->is_code);
}

// The key's sentence and those that its rule may read after it, all hidden in the same way or not.
static struct span window_of(const View *view, struct key key, const struct mark *mark)
{
    struct span window =
        view_sentences(view, key.span, (unsigned)rule_number(key.rule, "sentences", 1));
    const struct mark *last = view_mark_at(view, window.end);
    for (const struct mark *next = mark + 1; next <= last; next++)
        if (next->hiding != mark->hiding)
            window.end = MIN(window.end, MAX(next->offset, key.span.end));
    return window;
}

static bool try_key(const TextRules *rules, const View *view, struct key key, GArray *hits)
{
    const struct rule_set *set = &rules->built_in;
    const struct mark *mark = view_mark_at(view, key.span.start);
    struct span window = window_of(view, key, mark);
    define_variables(set->scanner, view, mark);
    look_for(set, key.rule);
    struct trial trial = {key, window.start, .match = key.span};
    if (!rule_set_scan(set, view->folded + window.start, window.end - window.start, note_outcome,
                       &trial))
        return false;
    if (trial.holds && !is_only_mentioned(&rules->cues, view, trial.match)) {
        struct hit hit = {rule_set_describe(set, key.rule), trial.match,
                          rule_number(key.rule, "runs_download", false)};
        g_array_append_val(hits, hit);
    }
    return true;
}

bool built_in_rules_apply(const TextRules *rules, const View *view, GArray *hits)
{
    size_t length = view->shown->len;
    size_t keys_left = FREE_KEYS + length / BYTES_PER_KEY;
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(struct key));
    bool is_whole = true;
    for (size_t base = 0; base < length; base += PIECE) {
        g_array_set_size(keys, 0);
        look_for(&rules->built_in, NULL);
        is_whole &= rule_set_scan(&rules->built_in, view->folded + base,
                                  MIN(PIECE + OVERLAP, length - base), collect_keys,
                                  &(struct search){keys, base});
        for (unsigned i = 0; i < keys->len; i++) {
            if (keys_left-- == 0)
                return false;
            is_whole &= try_key(rules, view, g_array_index(keys, struct key, i), hits);
        }
    }
    return is_whole;
}
