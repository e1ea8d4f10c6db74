#include "cli/command.h"
#include "cli/compare.h"

static int diff_main(char **argv, const struct identity *identity, struct error *err)
{
    auto_judge_options options = {0};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print every difference as JSON", NULL},
        {"quiet", 0, 0, G_OPTION_ARG_NONE, &options.quiet, "Give only the exit status", NULL},
        {0},
    };
    g_auto(GStrv) operands = command_parse(&diff_command, argv, entries, NULL, 1, 2, err);
    if (!operands || !judge_options_load(&options, err))
        return -1;
    return compare_runs(identity, operands[0], operands[1], &options, err);
}

const struct command diff_command = {
    .name = "diff",
    .operands = "OLD_RUN [NEW_RUN]",
    .summary = "Show what one run did that an earlier one did not, and the reverse.",
    .examples = "  skillrun diff ./run-1.0 ./run-1.1\n"
                "  skillrun diff --json ./reviewed-run\n",
    .main = diff_main,
};
