#include "cli/judge.h"

#include <stdio.h>

GOptionEntry *judge_option_entries(struct judge_options *options)
{
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print report.json", NULL},
        {"quiet", 0, 0, G_OPTION_ARG_NONE, &options->quiet, "Print nothing but errors", NULL},
        {0},
    };
    return g_memdup2(entries, sizeof entries);
}

bool judge_options_load(struct judge_options *options, struct error *err)
{
    (void)options;
    (void)err;
    return true;
}

void judge_options_clear(struct judge_options *options)
{
    (void)options;
}

bool judge_start(struct worker *judge, const struct identity *identity, int run_fd,
                 const char *run_path, const struct judge_options *options, struct error *err)
{
    (void)judge, (void)identity, (void)run_fd, (void)err;
    if (!options->quiet)
        printf("logs: %s\n", run_path);
    fflush(stdout);
    return true;
}

int judge_finish(struct worker *judge, const struct judge_options *options, struct error *err)
{
    (void)judge, (void)options, (void)err;
    return 0;
}
