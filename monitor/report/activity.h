// What a run did, in brief: the "activity" of report.json, which the closing summary shows.
#pragma once

#include "monitor/report/facts.h"

typedef struct activity Activity;

Activity *activity_new(const Evidence *evidence);
void activity_free(Activity *activity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Activity, activity_free)

void activity_see_event(Activity *activity, struct event *event);
void activity_see_exchange(Activity *activity, const struct exchange *exchange);

json_t *activity_to_json(const Activity *activity);
