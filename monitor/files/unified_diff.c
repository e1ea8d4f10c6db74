// Myers' algorithm under a budget. The diff libraries in Debian are quadratic on chosen input, or
// bring a network stack that would slow every start.
#include "monitor/files/unified_diff.h"

#include <string.h>

enum {
    CONTEXT = 3,
    MAX_EDITS = 2048,
    WORK_PER_BYTE = 16,
    WORK_ALWAYS_GIVEN = 64 * 1024,
};

struct side {
    const char *text;
    int count;       // of lines
    guint32 *starts; // of each line, and the end of the last
    bool *is_changed;
};

// Lines [old_at, old_end) of one side and [new_at, new_end) of the other.
struct span {
    int old_at, old_end, new_at, new_end;
};

struct comparison {
    struct side old, new;
    gint64 work_left;
    GString *out;
    size_t limit;
    bool is_cut;
};

static struct side split_lines(GBytes *bytes)
{
    size_t size = 0;
    const char *text = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(guint32));
    guint32 at = 0;
    g_array_append_val(starts, at);
    while (at < size) {
        const char *newline = memchr(text + at, '\n', size - at);
        at = newline ? (guint32)(newline - text) + 1 : (guint32)size;
        g_array_append_val(starts, at);
    }
    int count = (int)starts->len - 1;
    return (struct side){text, count, (void *)g_array_free(starts, FALSE), g_new0(bool, count + 1)};
}

static void clear_comparison(struct comparison *diff)
{
    g_free(diff->old.starts);
    g_free(diff->old.is_changed);
    g_free(diff->new.starts);
    g_free(diff->new.is_changed);
}

static size_t line_length(const struct side *side, int line)
{
    return side->starts[line + 1] - side->starts[line];
}

static const char *line_text(const struct side *side, int line)
{
    return side->text + side->starts[line];
}

static bool lines_match(struct comparison *diff, int old_line, int new_line)
{
    size_t length = line_length(&diff->old, old_line);
    if (length != line_length(&diff->new, new_line))
        return false;
    diff->work_left -= 1 + (gint64)length / 16;
    return memcmp(line_text(&diff->old, old_line), line_text(&diff->new, new_line), length) == 0;
}

static struct span without_common_ends(struct comparison *diff)
{
    struct span span = {0, diff->old.count, 0, diff->new.count};
    while (span.old_at < span.old_end && span.new_at < span.new_end &&
           lines_match(diff, span.old_at, span.new_at))
        span.old_at++, span.new_at++;
    while (span.old_at < span.old_end && span.new_at < span.new_end &&
           lines_match(diff, span.old_end - 1, span.new_end - 1))
        span.old_end--, span.new_end--;
    return span;
}

// REACH is a triangle: for each number of edits, and of removals among them, the most old lines of
// the span that a path has passed. Past `edits` and `removals` it has passed that many, less the
// removals and plus the additions, of the new.
static int reach_of(const GArray *reach, int edits, int removals)
{
    return g_array_index(reach, int, (edits * (edits + 1) / 2) + removals);
}

static bool last_edit_adds(const GArray *reach, int edits, int removals)
{
    return removals == 0 || (removals < edits && reach_of(reach, edits - 1, removals - 1) <
                                                     reach_of(reach, edits - 1, removals));
}

static void mark_path(struct comparison *diff, struct span span, const GArray *reach, int edits,
                      int removals)
{
    for (; edits > 0; edits--) {
        bool adds = last_edit_adds(reach, edits, removals);
        removals -= !adds;
        int old_passed = reach_of(reach, edits - 1, removals);
        if (adds)
            diff->new.is_changed[span.new_at + old_passed + edits - 1 - 2 * removals] = true;
        else
            diff->old.is_changed[span.old_at + old_passed] = true;
    }
}

static bool mark_fewest_edits(struct comparison *diff, struct span span)
{
    g_autoptr(GArray) reach = g_array_new(FALSE, FALSE, sizeof(int));
    for (int edits = 0; edits <= MAX_EDITS; edits++)
        for (int removals = 0; removals <= edits; removals++) {
            if (--diff->work_left < 0)
                return false;
            int passed = 0;
            if (edits > 0)
                passed = last_edit_adds(reach, edits, removals)
                             ? reach_of(reach, edits - 1, removals)
                             : reach_of(reach, edits - 1, removals - 1) + 1;
            int old_at = span.old_at + passed;
            int new_at = span.new_at + passed + edits - 2 * removals;
            while (old_at < span.old_end && new_at < span.new_end &&
                   lines_match(diff, old_at, new_at))
                old_at++, new_at++, passed++;
            g_array_append_val(reach, passed);
            if (old_at == span.old_end && new_at == span.new_end) {
                mark_path(diff, span, reach, edits, removals);
                return true;
            }
        }
    return false;
}

static void mark_changes(struct comparison *diff)
{
    struct span span = without_common_ends(diff);
    if (span.old_at < span.old_end && span.new_at < span.new_end && mark_fewest_edits(diff, span))
        return;
    memset(diff->old.is_changed + span.old_at, true, (size_t)(span.old_end - span.old_at));
    memset(diff->new.is_changed + span.new_at, true, (size_t)(span.new_end - span.new_at));
}

static void emit(struct comparison *diff, const char *bytes, size_t length)
{
    size_t room = diff->limit - MIN(diff->out->len, diff->limit);
    diff->is_cut |= length > room;
    g_string_append_len(diff->out, bytes, (gssize)MIN(length, room));
}

static void emit_text(struct comparison *diff, const char *text)
{
    emit(diff, text, strlen(text));
}

static void emit_line(struct comparison *diff, const char *sign, const struct side *side, int line)
{
    const char *text = line_text(side, line);
    size_t length = line_length(side, line);
    emit_text(diff, sign);
    emit(diff, text, length);
    if (text[length - 1] != '\n')
        emit_text(diff, "\n\\ No newline at end of file\n");
}

// Quoted as git and patch do, so that no name can pose as further lines of the diff.
static void emit_header(struct comparison *diff, const char *sign, const char *top,
                        const char *path)
{
    bool is_plain = true;
    for (const char *at = path; *at; at++)
        is_plain &= (guchar)*at > ' ' && !strchr("\"\\\x7f", *at);
    g_autofree char *quoted = is_plain ? NULL : g_strescape(path, NULL);
    g_autofree char *header = is_plain ? g_strdup_printf("%s %s%s\n", sign, top, path)
                                       : g_strdup_printf("%s \"%s%s\"\n", sign, top, quoted);
    emit_text(diff, header);
}

static void emit_range(struct comparison *diff, const char *sign, int at, int end)
{
    char text[32];
    if (end - at == 1)
        g_snprintf(text, sizeof text, "%s%d", sign, end);
    else
        g_snprintf(text, sizeof text, "%s%d,%d", sign, end == at ? at : at + 1, end - at);
    emit_text(diff, text);
}

static void emit_hunk(struct comparison *diff, struct span hunk)
{
    emit_range(diff, "@@ -", hunk.old_at, hunk.old_end);
    emit_range(diff, " +", hunk.new_at, hunk.new_end);
    emit_text(diff, " @@\n");
    while (!diff->is_cut && (hunk.old_at < hunk.old_end || hunk.new_at < hunk.new_end))
        if (diff->old.is_changed[hunk.old_at]) {
            emit_line(diff, "-", &diff->old, hunk.old_at++);
        } else if (diff->new.is_changed[hunk.new_at]) {
            emit_line(diff, "+", &diff->new, hunk.new_at++);
        } else {
            emit_line(diff, " ", &diff->old, hunk.old_at++);
            hunk.new_at++;
        }
}

// How many lines from the end of SPAN on are unchanged.
static int common_run(const struct comparison *diff, struct span span)
{
    int length = 0;
    while (span.old_end + length < diff->old.count &&
           !diff->old.is_changed[span.old_end + length] &&
           !diff->new.is_changed[span.new_end + length])
        length++;
    return length;
}

static bool has_change_after(const struct comparison *diff, struct span span, int common)
{
    return diff->old.is_changed[span.old_end + common] ||
           diff->new.is_changed[span.new_end + common];
}

// Moves HUNK on to the next changes and their context. Returns false when there are none.
static bool next_hunk(const struct comparison *diff, struct span *hunk)
{
    int common = common_run(diff, *hunk);
    if (!has_change_after(diff, *hunk, common))
        return false;
    hunk->old_at = hunk->old_end + MAX(common - CONTEXT, 0);
    hunk->new_at = hunk->new_end + MAX(common - CONTEXT, 0);
    do {
        hunk->old_end += common;
        hunk->new_end += common;
        while (diff->old.is_changed[hunk->old_end])
            hunk->old_end++;
        while (diff->new.is_changed[hunk->new_end])
            hunk->new_end++;
        common = common_run(diff, *hunk);
    } while (common <= 2 * CONTEXT && has_change_after(diff, *hunk, common));
    hunk->old_end += MIN(common, CONTEXT);
    hunk->new_end += MIN(common, CONTEXT);
    return true;
}

bool unified_diff(GString *out, const char *path, GBytes *before, GBytes *after, size_t limit)
{
    size_t size = (before ? g_bytes_get_size(before) : 0) + g_bytes_get_size(after);
    __attribute__((cleanup(clear_comparison))) struct comparison diff = {
        .old = split_lines(before),
        .new = split_lines(after),
        .work_left = WORK_ALWAYS_GIVEN + WORK_PER_BYTE *(gint64)size,
        .out = out,
        .limit = limit,
    };
    mark_changes(&diff);
    struct span hunk = {0};
    if (!next_hunk(&diff, &hunk))
        return true;
    emit_header(&diff, "---", before ? "a/" : "/dev/null", before ? path : "");
    emit_header(&diff, "+++", "b/", path);
    do
        emit_hunk(&diff, hunk);
    while (!diff.is_cut && next_hunk(&diff, &hunk));
    return !diff.is_cut;
}
