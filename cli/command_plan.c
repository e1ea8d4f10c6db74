#include "cli/command.h"

static int plan_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no plan command");
    return -1;
}

const struct command plan_command = {"plan", "", "", "", plan_main};
