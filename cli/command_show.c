#include "cli/command.h"

static int show_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no show command");
    return -1;
}

const struct command show_command = {"show", "", "", "", show_main};
