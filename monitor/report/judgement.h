// A run directory in, its reports out. The seal is made or checked beside the analysis's one pass.
#pragma once

#include "monitor/analysis/analysis.h"

struct judgement {
    const Analyzer *analyzer;
    const json_t *baseline;          // may be NULL
    const struct observer *observer; // a further one for the pass, with both visitors; or NULL
    bool makes_seal;                 // a run that has just ended; otherwise its seal is checked
    bool writes_reports;             // report.json, report.sarif and report.html
};

// Returns report.json's value. A run whose seal is broken or missing is never `clean`.
json_t *judge_run(int run_fd, const struct judgement *judgement, struct error *err);
// The same for a run that is already open.
json_t *judge_evidence(Evidence *evidence, const struct judgement *judgement, struct error *err);

// The run's own report.json, if it was made of the evidence as that still is; else NULL.
json_t *stored_report(int run_fd);
