// The agent's CLI: where the user has it, and the step that runs it.
#pragma once

#include "common/identity.h"
#include "common/step.h"
#include "sandbox/skill/planner.h"

// Returns the executable's real path. PROFILE is from agent_profile().
char *agent_find(const json_t *profile, const struct identity *identity, struct error *err);

struct agent_task {
    const json_t *profile;
    const char *prompt; // NULL to invoke the skill by its name
    const char *model;  // may be NULL
    const char *placeholder;
};

// Returns the run's one step, and adds what the agent needs to the home in which PLANNER has put
// the skill.
struct step *agent_plan(const struct agent_task *task, const struct planner *planner,
                        struct error *err);
