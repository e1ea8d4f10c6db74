// The part of a run's logs that report.html carries: all of a usual run, and of a huge one a
// bounded sample in which no flood crowds out the rest. What it leaves out, it counts.
#pragma once

#include "monitor/report/facts.h"

typedef struct excerpt Excerpt;

Excerpt *excerpt_new(Evidence *evidence);
void excerpt_free(Excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpt, excerpt_free)

void excerpt_see_event(Excerpt *excerpt, const struct event *event);
void excerpt_see_exchange(Excerpt *excerpt, const struct exchange *exchange);

// The events that were kept: lines of events.jsonl, each after a "-" if it is noise, else a "+".
const GString *excerpt_events(const Excerpt *excerpt);

// {"exchanges", "left_out": counts by class, "density": {"start", "width", "counts"}}.
json_t *excerpt_to_json(const Excerpt *excerpt);
