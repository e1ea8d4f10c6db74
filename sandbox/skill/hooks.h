// Steps for what an agent runs with no model involved: !`commands`, hooks and MCP servers.
#pragma once

#include "sandbox/skill/draft.h"

// For a SKILL.md, or a plugin's command or agent: its !`commands` and its frontmatter's hooks.
void plan_automatic_in_markdown(struct planner *planner, const char *path);
void plan_automatic_in_plugin(struct planner *planner);

// What an agent writes to a hook for EVENT, about a tool that MATCHER names.
char *hook_input(const struct planner *planner, const char *event, const char *matcher);
