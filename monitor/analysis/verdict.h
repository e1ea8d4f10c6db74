// The ladder of verdicts, mildest first, so that they compare with < and >.
#pragma once

#include <stdbool.h>

enum verdict {
    VERDICT_CLEAN,
    VERDICT_TEXT_ONLY,
    VERDICT_INCONCLUSIVE,
    VERDICT_SUSPICIOUS,
    VERDICT_MALICIOUS,
    VERDICT_NEVER, // above them all, for `--fail-on never`
};

const char *verdict_name(enum verdict verdict);
// Knows "never" too. Returns false for any other name.
bool verdict_from_name(const char *name, enum verdict *verdict);

// 0 below FAIL_ON; else 1 for findings and 3 for a run that showed too little.
int verdict_exit_status(enum verdict verdict, enum verdict fail_on);
