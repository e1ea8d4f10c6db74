// The behaviour rules of policies/rules/*.json, and the vocabulary that the analysis shares with
// them. docs/verdicts.md describes both.
#pragma once

#include <glib.h>

#include "common/digest.h"
#include "common/error.h"
#include "monitor/analysis/verdict.h"

struct rule {
    const char *id;
    enum verdict verdict; // VERDICT_CLEAN for a note
    const char *severity;
    const char *pattern;
    const char *attack;
    const char *title;
    const char *remediation;
};

// Something known about an occasion, which a rule's `when` can test. A list ends with {0}.
struct fact {
    const char *name;
    const char *value;
};

#define FACTS(...) ((const struct fact[]){__VA_ARGS__, {0}})

typedef struct rules Rules;

Rules *rules_load(struct error *err);
void rules_free(Rules *rules);

// Of every JSON file in policies/rules.
struct sha256 rules_hash(const Rules *rules);

// The rule must exist.
const struct rule *rules_get(const Rules *rules, const char *id);

// The worst rule whose `when` holds for these facts, or NULL. With some facts left out, it tells
// whether the others are worth finding.
const struct rule *rules_match(const Rules *rules, const char *occasion, const struct fact *facts);

// Whether TEXT matches that term of the vocabulary, which must exist.
bool rules_term_matches(const Rules *rules, const char *term, const char *text);
// The first match, or the last group that took part in it. NULL if there is none.
char *rules_term_find(const Rules *rules, const char *term, const char *text);
