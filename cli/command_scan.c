#include "cli/command.h"

static int scan_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no scan command");
    return -1;
}

const struct command scan_command = {"scan", "", "", "", scan_main};
