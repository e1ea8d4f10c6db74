// A model's audit of a skill: what the model is shown, and the check of what it answers. An audit
// is shown beside the verdict, and has no say in it.
#pragma once

#include "common/tree.h"
#include "monitor/evidence/evidence.h"

#define AUDIT_FILE "audit.json"

// The skill as it ran, for audit_data().
Tree *audit_files_of_run(Evidence *evidence);
// FILES are of struct tree_entry.
json_t *audit_data(const json_t *report, const GPtrArray *files);

// Returns the audit in the model's ANSWER, with only the members of the schema.
json_t *audit_read(const char *answer, struct error *err);
// The worse of the audit's status and the report's verdict: SAFE, SUSPICIOUS or MALICIOUS.
const char *audit_category(const json_t *audit, const json_t *report);

// Adds the run's audit, if it has a sound one, to REPORT.
void report_add_stored_audit(json_t *report, int run_fd);
