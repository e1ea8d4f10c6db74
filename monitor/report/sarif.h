// report.json as SARIF 2.1.0, for code scanning: each result is located at the skill's own line.
#pragma once

#include <jansson.h>

#define SARIF_SCHEMA                                                                               \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

json_t *sarif_of_report(const json_t *report);

// A message object in which TEXT stays text.
json_t *sarif_message(const char *text);
