// One question to the model, with no tools, from a confined worker.
#pragma once

#include <jansson.h>

#include "common/error.h"

struct question {
    int helper; // the channel to an outbound helper that was started for the model
    // A pair of connected sockets, made before the worker was confined. Asking closes them.
    int link, helpers_link;
    const char *model;
};

// Has the model audit DATA, and returns the text of its answer.
char *question_ask_for_audit(const struct question *question, const json_t *data,
                             struct error *err);
