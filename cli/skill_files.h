// A skill's own files, for the commands that judge its text.
#pragma once

#include "sandbox/skill/skill.h"

// Of struct tree_entry, which borrow their content. They are named from the skill's folder, as a
// run names them, so that one baseline serves both.
GPtrArray *skill_files(const struct skill *skill);
