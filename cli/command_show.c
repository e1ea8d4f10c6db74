#include "cli/command.h"
#include "cli/stored_run.h"
#include "monitor/report/audit.h"
#include "monitor/report/document.h"
#include "monitor/report/judgement.h"
#include "monitor/report/listing.h"
#include "monitor/report/markdown.h"
#include "monitor/report/terminal.h"

struct showing {
    const struct stored_run *run;
    struct screen screen;
    struct filter filter;
    gboolean json;
    gboolean markdown;
    TextRules *text_rules;
};

static void clear_showing(struct showing *showing)
{
    filter_clear(&showing->filter);
    g_clear_pointer(&showing->text_rules, text_rules_free);
}

// A run that has no report, or has changed since it, is judged afresh. Nothing is written.
static json_t *current_report(const struct showing *showing, struct error *err)
{
    json_t *report = stored_report(showing->run->fd);
    if (report)
        return report;
    g_autoptr(Analyzer) analyzer = analyzer_new(showing->text_rules, err);
    return analyzer ? judge_run(showing->run->fd, &(struct judgement){analyzer}, err) : NULL;
}

static int print_report(FILE *out, void *context, struct error *err)
{
    struct showing *showing = context;
    showing->screen.out = out;
    json_auto_t *report = current_report(showing, err);
    if (!report)
        return -1;
    report_add_stored_audit(report, showing->run->fd);
    if (showing->json)
        document_print(out, report);
    else if (showing->markdown)
        markdown_report(out, report);
    else
        terminal_report(&showing->screen, report, showing->run->path,
                        showing->filter.keeps_noise ? EVERYTHING : ONE_SCREEN);
    return 0;
}

static int print_listing(FILE *out, void *context, struct error *err)
{
    struct showing *showing = context;
    showing->screen.out = out;
    g_autoptr(Evidence) evidence = evidence_open(showing->run->fd, err);
    if (!evidence)
        return -1;
    listing_print(&showing->screen, evidence, &showing->filter, showing->json);
    static const char *const logs[] = {"events.jsonl", "network.jsonl"};
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        if (json_object_get(evidence->damage, logs[i])) {
            error_set(err, 0, "the list may not be whole: %s %s", logs[i],
                      json_string_at(evidence->damage, logs[i]));
            return -1;
        }
    return 0;
}

static char **parse_showing(struct showing *showing, char **argv, struct error *err)
{
    struct filter *filter = &showing->filter;
    const GOptionArg many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        {"step", 0, 0, many, &filter->steps, "List what this step did", "N"},
        {"process", 0, 0, many, &filter->processes, "List what this process did", "PID|NAME"},
        {"kind", 0, 0, many, &filter->kinds,
         "List one kind: process, file, network, denied, all, exec, write, http...", "KIND"},
        {"path", 0, 0, many, &filter->paths, "List what touched these files", "TEXT|GLOB"},
        {"host", 0, 0, many, &filter->hosts, "List the traffic with this host or domain", "HOST"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &filter->keeps_noise,
         "Leave nothing out of the report, and no loader noise out of a list", NULL},
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &showing->markdown, "Print the report ready to paste",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &showing->json,
         "Print report.json, or a list as JSON lines", NULL},
        {0},
    };
    return command_parse(&show_command, argv, entries, NULL, 0, 1, err);
}

static bool check_showing(const struct showing *showing, struct error *err)
{
    if (showing->markdown && (showing->json || filter_is_set(&showing->filter)))
        return failure(err, "--markdown prints the whole report, so it takes no filter or --json");
    return filter_check(&showing->filter, err);
}

static int show_main(char **argv, const struct identity *identity, struct error *err)
{
    auto_stored_run run = {0};
    __attribute__((cleanup(clear_showing))) struct showing showing = {&run, screen_detect()};
    g_auto(GStrv) operands = parse_showing(&showing, argv, err);
    if (!operands || !check_showing(&showing, err) ||
        !stored_run_open(&run, operands[0], identity, err))
        return -1;
    if (filter_is_set(&showing.filter))
        return stored_run_print(&run, RUN_READ_ONLY, print_listing, &showing, err);
    showing.text_rules = text_rules_load(NULL, err);
    return showing.text_rules ? stored_run_print(&run, RUN_READ_ONLY, print_report, &showing, err)
                              : -1;
}

const struct command show_command = {
    .name = "show",
    .operands = "[RUN]",
    .summary = "Print a stored run's report, or list its events and requests through a filter.",
    .examples = "  skillrun show --markdown ./run\n"
                "  skillrun show --step 2 --kind exec ./run\n"
                "  skillrun show --path '~/.ssh' ./run\n"
                "  skillrun show --host example.test --json ./run\n",
    .main = show_main,
};
