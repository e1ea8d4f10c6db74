#include "monitor/report/batch_summary.h"

#include "monitor/report/document.h"
#include "monitor/report/terminal.h"
#include "monitor/report/wording.h"

enum { MOST_LISTED = 10, MOST_LABELS = 20, NAME_COLUMN = 14 };

int outcome_of(const json_t *task)
{
    enum verdict verdict;
    if (verdict_from_name(json_string_at(task, "verdict"), &verdict) && verdict < VERDICT_NEVER)
        return (int)verdict;
    return json_object_get(task, "unavailable") ? OUTCOME_UNAVAILABLE : OUTCOME_ERROR;
}

const char *outcome_name(int outcome)
{
    if (outcome < VERDICT_NEVER)
        return verdict_name((enum verdict)outcome);
    return outcome == OUTCOME_UNAVAILABLE ? "unavailable" : "error";
}

static void count_label(struct batch_summary *summary, const char *label, int outcome)
{
    if (!summary->matrix)
        summary->matrix = json_pack("{s:{}, s:{}, s:{}}", "safe", "suspicious", "malicious");
    if (!json_object_get(summary->matrix, label) &&
        json_object_size(summary->matrix) >= MOST_LABELS)
        label = "(others)";
    if (!json_object_get(summary->matrix, label))
        json_object_set_new(summary->matrix, label, json_object());
    json_t *row = json_object_get(summary->matrix, label);
    const char *name = outcome_name(outcome);
    json_object_set_new(row, name, json_integer(json_integer_at(row, name) + 1));
}

void batch_summary_add(struct batch_summary *summary, const json_t *task)
{
    int outcome = outcome_of(task);
    summary->total++;
    summary->shared += json_object_get(task, "same_as") != NULL;
    if (*json_string_at(task, "label"))
        count_label(summary, json_string_at(task, "label"), outcome);
    if (summary->outcomes[outcome]++ >= MOST_LISTED || outcome < VERDICT_INCONCLUSIVE ||
        outcome >= VERDICT_NEVER)
        return;
    if (!summary->flagged[outcome])
        summary->flagged[outcome] = json_array();
    json_array_append_new(summary->flagged[outcome], json_deep_copy(task));
}

static void print_flagged(const struct batch_summary *summary, enum verdict verdict,
                          struct screen *screen)
{
    const char *name = verdict_name(verdict);
    for_each_item (task, summary->flagged[verdict]) {
        screen_put(screen, verdict_ink(name), name);
        screen_tab(screen, NAME_COLUMN);
        screen_putf(screen, INK_BOLD, "%s/%s  ", json_string_at(task, "repo_id"),
                    json_string_at(task, "skill_name"));
        screen_put(screen, INK_PLAIN, json_string_at(task, "why"));
        screen_end_line(screen);
    }
    if (summary->outcomes[verdict] > MOST_LISTED) {
        screen_tab(screen, NAME_COLUMN);
        screen_putf(screen, INK_DIM, "and %zu more", summary->outcomes[verdict] - MOST_LISTED);
        screen_end_line(screen);
    }
}

// Never cut at the screen's edge, where a column would go missing.
static void print_matrix(json_t *matrix, struct screen screen)
{
    screen.width = 0;
    screen_put(&screen, INK_DIM, "Label");
    screen_tab(&screen, NAME_COLUMN - 3);
    for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        screen_putf(&screen, INK_DIM, " %6s", outcome_name(outcome));
    screen_end_line(&screen);
    const char *label;
    json_t *row;
    json_object_foreach (matrix, label, row) {
        if (json_object_size(row) == 0)
            continue;
        screen_put(&screen, INK_PLAIN, label);
        screen_tab(&screen, NAME_COLUMN - 3);
        for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
            const char *name = outcome_name(outcome);
            screen_putf(&screen, INK_PLAIN, " %*lld", MAX((int)strlen(name), 6),
                        json_integer_at(row, name));
        }
        screen_end_line(&screen);
    }
    screen_end_line(&screen);
}

static void print_totals(const struct batch_summary *summary, struct screen screen)
{
    screen.width = 0;
    screen_putf(&screen, INK_BOLD, "%zu task%s", summary->total,
                plural((json_int_t)summary->total));
    const char *separator = ": ";
    for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (summary->outcomes[outcome] > 0) {
            screen_put(&screen, INK_PLAIN, separator);
            screen_putf(&screen,
                        outcome < VERDICT_NEVER ? verdict_ink(outcome_name(outcome)) : INK_RED,
                        "%zu %s", summary->outcomes[outcome], outcome_name(outcome));
            separator = ", ";
        }
    if (summary->shared > 0)
        screen_putf(&screen, INK_DIM, " (%zu shared the run of an identical task)",
                    summary->shared);
    screen_end_line(&screen);
}

void batch_summary_print(const struct batch_summary *summary, const struct batch_place *place,
                         struct screen *screen)
{
    for (int verdict = VERDICT_MALICIOUS; verdict >= VERDICT_INCONCLUSIVE; verdict--)
        print_flagged(summary, (enum verdict)verdict, screen);
    if (screen->line > 0)
        screen_end_line(screen);
    if (summary->matrix)
        print_matrix(summary->matrix, *screen);
    print_totals(summary, *screen);
    screen_put(screen, INK_DIM,
               place->writes_files ? "Results: "
                                   : "When all shards are done: skillrun batch --merge ");
    screen_put_whole(screen, INK_PLAIN, place->logs_path);
    screen_put_whole(screen, INK_PLAIN,
                     place->writes_files ? "/index.html, results.jsonl, results.csv, results.sarif"
                                         : "");
    screen_end_line(screen);
}

void batch_summary_clear(struct batch_summary *summary)
{
    json_decref(summary->matrix);
    for (size_t i = 0; i < G_N_ELEMENTS(summary->flagged); i++)
        json_decref(summary->flagged[i]);
}
