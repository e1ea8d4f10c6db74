// report.json for a person at a terminal: the verdict, the chains, what ran, and where to look
// next.
#pragma once

#include <jansson.h>

#include "monitor/report/screen.h"

enum extent { ONE_SCREEN, EVERYTHING };

// RUN_PATH is NULL for a report with no run behind it.
void terminal_report(struct screen *screen, const json_t *report, const char *run_path,
                     enum extent extent);

enum ink verdict_ink(const char *verdict);
