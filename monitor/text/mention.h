// Tells an attack that is quoted, forbidden or described from one that is ordered. The wording that
// counts is in policies/rules/cues.yar; where it has to stand is decided here.
#pragma once

#include "monitor/text/rules.h"
#include "monitor/text/view.h"

bool is_only_mentioned(const struct rule_set *cues, const View *view, struct span match);
