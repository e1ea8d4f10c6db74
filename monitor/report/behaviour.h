// All that a run did, as sets that can be compared with another run's: "skillrun diff".
#pragma once

#include "monitor/analysis/analysis.h"
#include "monitor/report/screen.h"

// Judges the run afresh, so that both sides are under the same rules. BASELINE may be NULL.
json_t *behaviour_of_run(int run_fd, const Analyzer *analyzer, const json_t *baseline,
                         struct error *err);

// {"format", "old", "new": {"skill_name", "run_id", "verdict", "is_whole"},
//  "added", "removed": {kind: [names]}}.
json_t *behaviour_compare(const json_t *old, const json_t *new);

// How many things are listed on one SIDE of a comparison: "added" or "removed".
size_t comparison_count(const json_t *comparison, const char *side);

void comparison_print(struct screen *screen, const json_t *comparison);
