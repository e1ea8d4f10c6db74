// Applies the built-in rules. One pass over a file finds each rule's $key strings; the rule's
// condition is then tried on just the sentence around each, so that its words must stand together.
#pragma once

#include "monitor/text/rules.h"
#include "monitor/text/view.h"

struct hit {
    const struct text_rule *rule;
    struct span span; // in the view
    bool runs_download;
};

// Appends to HITS, an array of struct hit. Returns false if some of the view was not judged.
bool built_in_rules_apply(const TextRules *rules, const View *view, GArray *hits);
