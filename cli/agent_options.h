// The options that put a real agent in the jail.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/identity.h"

struct agent_options {
    char *name;   // NULL to run the skill's steps with no agent
    char *prompt; // NULL to invoke the skill by its name
    char *model;  // NULL for the agent's own choice
    gboolean guard;
    char *replay;       // a run directory, whose model replies are served again; or NULL
    char *key_pool;     // a file of keys; NULL to take the credential from the environment
    unsigned first_key; // where this run starts in the pool, modulo its size
};

struct run_options;

// The entries that fill OPTIONS in, for command_parse(). Free the array with g_free().
GOptionEntry *agent_option_entries(struct agent_options *options);
bool agent_options_check(const struct run_options *options, struct error *err);
// Under --replay, takes the seed from the stored run, and its skill and task unless they are given.
bool agent_options_recall(struct run_options *options, const struct identity *identity,
                          struct error *err);
void agent_options_clear(struct agent_options *options);

// Members for "options" in metadata.json.
json_t *agent_options_to_json(const struct agent_options *options);
