// Run directory in, report.json's value out. docs/report.schema.json describes that value.
#pragma once

#include "common/tree.h"
#include "monitor/analysis/verdict.h"
#include "monitor/evidence/events.h"
#include "monitor/evidence/exchanges.h"
#include "monitor/text/text.h"

// The rules, ready to apply to any number of runs.
typedef struct analyzer Analyzer;

// Needs no file, so a confined worker can do this while the run is still going on. TEXT_RULES is
// borrowed.
Analyzer *analyzer_new(const TextRules *text_rules, struct error *err);
void analyzer_free(Analyzer *analyzer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analyzer, analyzer_free)

// Shares the analysis's one pass over the logs: every event in order, then every exchange.
struct observer {
    event_visitor *on_event;       // may be NULL
    exchange_visitor *on_exchange; // may be NULL
    void *context;
};

// Judges a run. Note a broken seal with evidence_note_damage() first. OBSERVER may be NULL.
// The caller sets "seal_sha256".
json_t *analyze_run(const Analyzer *analyzer, Evidence *evidence, const struct observer *observer);

// Judges a skill's files by the text rules alone: `text-only` when they raise nothing.
// ENTRIES are of struct tree_entry, each named as a step's source would name it.
json_t *analyze_text(const Analyzer *analyzer, const json_t *policy, const char *skill_name,
                     const char *skill_sha256, const GPtrArray *entries);
