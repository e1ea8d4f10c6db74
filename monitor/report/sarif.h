// report.json as SARIF 2.1.0, for code scanning: each result is located at the skill's own line.
#pragma once

#include <jansson.h>

json_t *sarif_of_report(const json_t *report);
