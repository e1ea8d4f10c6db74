// Provides the tools and variables that a step's code would give up without.
#pragma once

#include "sandbox/skill/draft.h"

// Looks at the step's command and at the programs that it names.
void provide_needs(struct planner *planner, struct step *step);
