// One SARIF run for a whole batch, written as its tasks come, from each run's own report.sarif.
#pragma once

#include "monitor/report/batch_results.h"

struct batch_sarif {
    FILE *out;
    json_t *rules;
    json_t *notifications;
    size_t results;
};

void batch_sarif_begin(struct batch_sarif *sarif, FILE *out);
// FOLDER holds the task's reports, and is relative to the logs.
void batch_sarif_add(struct batch_sarif *sarif, const struct batch_place *place, const json_t *task,
                     const char *folder);
void batch_sarif_end(struct batch_sarif *sarif);
void batch_sarif_clear(struct batch_sarif *sarif);
