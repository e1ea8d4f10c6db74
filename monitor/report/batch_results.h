// The results of many runs: results.jsonl, results.csv, results.sarif, index.html and a summary.
// All of it reads what skills wrote, so it is for confined workers.
#pragma once

#include "common/json.h"
#include "monitor/analysis/verdict.h"
#include "monitor/report/screen.h"

// NULL-terminated.
extern const char *const batch_result_files[];

// What a list needs of a finished run: "verdict", "patterns", "coverage", "hosts", "why", and
// "variant" when one of those did worse than the run itself.
json_t *batch_digest_run(int run_fd, struct error *err);

struct batch_place {
    int logs_fd;
    const char *logs_path; // absolute
    const char *here;      // SARIF gives the paths beneath it as relative
    bool writes_files;
};

typedef struct batch_results BatchResults;

// ECHO, unless it is NULL, gets the lines of results.jsonl too.
BatchResults *batch_results_new(const struct batch_place *place, FILE *echo, struct error *err);
void batch_results_free(BatchResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchResults, batch_results_free)

// TASK has the members of its record as well.
void batch_results_add(BatchResults *results, const json_t *task);
// Replaces each file atomically.
bool batch_results_save(BatchResults *results, struct error *err);

void batch_results_print(const BatchResults *results, struct screen *screen);
int batch_results_status(const BatchResults *results, enum verdict fail_on);
