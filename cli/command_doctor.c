#include "cli/command.h"

static int doctor_main(char **argv, const struct identity *identity, struct error *err)
{
    (void)argv;
    (void)identity;
    error_set(err, 0, "this build has no doctor command");
    return -1;
}

const struct command doctor_command = {"doctor", "", "", "", doctor_main};
