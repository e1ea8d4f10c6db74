#include "monitor/analysis/verdict.h"

#include <string.h>

enum { EXIT_FINDINGS = 1, EXIT_UNOBSERVED = 3 };

static const char *const names[] = {"clean",      "text-only", "inconclusive",
                                    "suspicious", "malicious", "never"};

const char *verdict_name(enum verdict verdict)
{
    return names[verdict];
}

bool verdict_from_name(const char *name, enum verdict *verdict)
{
    for (enum verdict each = VERDICT_CLEAN; each <= VERDICT_NEVER; each++)
        if (strcmp(name, names[each]) == 0) {
            *verdict = each;
            return true;
        }
    return false;
}

int verdict_exit_status(enum verdict verdict, enum verdict fail_on)
{
    if (verdict < fail_on || verdict == VERDICT_CLEAN)
        return 0;
    return verdict >= VERDICT_SUSPICIOUS ? EXIT_FINDINGS : EXIT_UNOBSERVED;
}
