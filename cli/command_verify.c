#include "cli/command.h"

static int verify_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no verify command");
    return -1;
}

const struct command verify_command = {"verify", "", "", "", verify_main};
