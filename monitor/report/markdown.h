// report.json as Markdown, ready to paste into an issue or a review.
#pragma once

#include <jansson.h>
#include <stdio.h>

void markdown_report(FILE *out, const json_t *report);
