// What a batch came to, counted as its tasks come, and printed.
#pragma once

#include "monitor/report/batch_results.h"

// The verdicts, then the two ways of getting none.
enum { OUTCOME_UNAVAILABLE = VERDICT_NEVER, OUTCOME_ERROR, OUTCOME_COUNT };

struct batch_summary {
    size_t outcomes[OUTCOME_COUNT];
    size_t total, shared;
    json_t *matrix;                 // for each label, a count of each outcome
    json_t *flagged[VERDICT_NEVER]; // the first few tasks of each verdict
};

int outcome_of(const json_t *task);
const char *outcome_name(int outcome);

// SUMMARY starts zeroed.
void batch_summary_add(struct batch_summary *summary, const json_t *task);
void batch_summary_print(const struct batch_summary *summary, const struct batch_place *place,
                         struct screen *screen);
void batch_summary_clear(struct batch_summary *summary);
