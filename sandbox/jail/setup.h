// The jail's first process, from its birth in the new namespaces until it executes PID 1.
#pragma once

#include "sandbox/jail/jail.h"

struct jail_setup {
    const struct jail *jail;
    const struct identity *identity;
    const json_t *policy;
    const struct host_view *view;
    int channel; // to the launcher
    int control; // PID 1's end of the control socket
};

// If any step fails it sends the error and exits, so the skill never starts.
_Noreturn void jail_setup_main(const struct jail_setup *setup);
