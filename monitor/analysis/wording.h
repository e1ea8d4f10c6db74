// Applies the text rules, and turns what they match into findings.
#pragma once

#include "common/tree.h"
#include "monitor/analysis/inquiry.h"
#include "monitor/text/text.h"

// Reads the skill's files as they ran, and the text files that the run made or changed.
void wording_judge_run(const TextRules *rules, const struct inquiry *inquiry);
// The inquiry needs no evidence.
void wording_judge_files(const TextRules *rules, const struct inquiry *inquiry,
                         const GPtrArray *entries);
