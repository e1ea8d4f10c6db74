// The commands, and the parsing of their arguments.
#pragma once

#include <glib.h>

#include "common/error.h"
#include "common/identity.h"

struct command {
    const char *name;
    const char *operands; // for the usage line
    const char *summary;
    const char *examples; // lines for --help
    // ARGV is NULL-terminated and starts with the command's name. Returns the exit status, or -1
    // with ERR set.
    int (*main)(char **argv, const struct identity *identity, struct error *err);
};

extern const struct command run_command, batch_command, plan_command, scan_command, doctor_command,
    policy_command, show_command, analyze_command, diff_command, review_command, verify_command;

// Fills in the variables of ENTRIES and of MORE_ENTRIES (either may be NULL), and returns the
// operands, of which there must be from LEAST to MOST. Prints the help and exits on --help.
// Use G_OPTION_ARG_FILENAME for strings: it leaves their bytes alone.
char **command_parse(const struct command *command, char **argv, const GOptionEntry *entries,
                     const GOptionEntry *more_entries, unsigned least, unsigned most,
                     struct error *err);
// Fails with the usage line.
bool command_refuse_operands(const struct command *command, struct error *err);
