// Steps for the programs that a skill ships and that nothing else runs.
#pragma once

#include "sandbox/skill/draft.h"

// Makes those of PATHS that are programs known by name.
void index_programs(struct planner *planner, const GPtrArray *paths);
void plan_programs(struct planner *planner, const GPtrArray *paths);

// Whether PATH lies in a cache, a repository's own folder or an installed package.
bool is_third_party(const char *path);
