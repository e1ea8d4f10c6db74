// Works out what an event acted on: its `object` and `to`, and for an exec its streams.
#pragma once

#include "monitor/trace/event.h"
#include "monitor/trace/record.h"
#include "monitor/trace/sockets.h"

struct subjects {
    GString *paths[2]; // of `object` and of `to`
    struct unix_sockets sockets;
};

void subjects_start(struct subjects *subjects);
void subjects_clear(struct subjects *subjects);

// EVENT already has its kind and its result.
void subjects_of_call(struct subjects *subjects, const struct record *record,
                      const struct call *call, struct trace_event *event);

void subjects_of_exec(struct subjects *subjects, const struct record *record,
                      struct trace_event *event, struct trace_exec *exec);
