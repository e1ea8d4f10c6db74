#include "cli/command.h"

static int diff_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no diff command");
    return -1;
}

const struct command diff_command = {"diff", "", "", "", diff_main};
