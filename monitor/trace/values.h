// The arguments of a call as they are shown, and the members of an event that come from them.
#pragma once

#include "monitor/trace/event.h"
#include "monitor/trace/record.h"

// Room for the text of each argument.
struct value_space {
    GString *text[CALL_MAX_ARGS];
};

// CALL is NULL for one that the table lacks, whose six registers are shown as they are.
void values_of_call(const struct record *record, const struct call *call, struct value_space *space,
                    struct trace_event *event);
