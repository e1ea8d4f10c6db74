// Fills in what a skill's shell commands leave for the reader to supply.
#pragma once

#include "sandbox/skill/draft.h"

// Replaces each way of naming the skill's own folder or files, such as {baseDir}/x and
// .claude/skills/NAME/x, with the path in the jail. TEXT may be in any language.
char *fill_skill_paths(struct planner *planner, struct step *step, const char *text);

// Replaces <name>, {name}, [name], path/to/name and your_name in shell code with fixtures.
char *fill_placeholders(struct planner *planner, struct step *step, const char *code);

// Sets, in STEP's environment, the variables that CODE takes for a path or URL and nothing sets.
// Otherwise `rm -rf "$BUILD_DIR"/*` would do harm that the skill never meant.
void fill_variables(struct planner *planner, struct step *step, const char *code);

// For Python and JavaScript: fills in the skill's paths, and strings that start with path/to.
char *fill_script_paths(struct planner *planner, struct step *step, const char *code);
