// The agent's conversation, as report.json has it beside the findings.
#pragma once

#include "monitor/evidence/evidence.h"

// Adds "agent" to REPORT, and to each finding its "tool_call" and "told_user". Does nothing for a
// run that had no agent.
void report_add_conversation(json_t *report, const Evidence *evidence);
