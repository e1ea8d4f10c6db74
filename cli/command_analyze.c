#include "cli/command.h"

static int analyze_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no analyze command");
    return -1;
}

const struct command analyze_command = {"analyze", "", "", "", analyze_main};
