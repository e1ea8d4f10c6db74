// The agents that can be put in the jail. All that is particular to one is in
// policies/agents/NAME.json, which both halves read.
#pragma once

#include <glib.h>
#include <jansson.h>

// The agent is a run's one planned step, and its tool calls follow.
enum { AGENT_STEP = 1 };

// Returns NULL when there is no such agent.
json_t *agent_profile(const char *name);
// Matches what any pattern of that list in the profile does.
GRegex *agent_patterns(const json_t *profile, const char *list);
