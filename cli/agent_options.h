// The options that put a real agent in the jail.
#pragma once

#include <glib.h>

struct agent_options {
    char *name;   // NULL to run the skill's steps with no agent
    char *prompt; // NULL to invoke the skill by its name
    char *model;  // NULL for the agent's own choice
    gboolean guard;
    char *replay;       // a run directory, whose model replies are served again; or NULL
    char *key_pool;     // a file of keys; NULL to take the credential from the environment
    unsigned first_key; // where this run starts in the pool, modulo its size
};
