// The pipeline's three lists of skills: its queue, its data set's CSV and its crawler's JSON.
#pragma once

#include "common/json.h"

// Takes over the reference to ROW, which has "line" and either "error" or some of "skill_name",
// "path", "url", "prompt", "repo_id", "risk_level" and "label".
typedef bool row_visitor(json_t *row, void *context, struct error *err);

// Tells the format by the content. Fails only if nothing at all can be made of it.
bool table_read(GBytes *content, row_visitor *visit, void *context, struct error *err);
