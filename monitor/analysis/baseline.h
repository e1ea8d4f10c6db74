// --baseline FILE: findings that someone has reviewed and accepts.
//
//     {"accepted": [{"fingerprint": "3f9c0b1d2e4a5f60", "reason": "Our own telemetry host."}]}
#pragma once

#include <jansson.h>

#include "common/error.h"

// Reads and checks the user's file, so call it before confining. Gives {fingerprint: reason}.
json_t *baseline_load(const char *path, struct error *err);

// Moves the report's findings that BASELINE names to "accepted", and sets its verdict again.
// BASELINE may be NULL.
void baseline_apply(const json_t *baseline, json_t *report);
