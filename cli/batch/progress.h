// How far a batch is, on stderr: a bar on a terminal, and otherwise a line now and then.
#pragma once

#include <glib.h>

#include "common/error.h"
#include "monitor/analysis/verdict.h"

struct progress {
    const char *what; // "tasks"
    bool is_quiet;
    size_t total, done;
    size_t kept; // of those done: by an earlier batch, so they do not count towards the rate
    size_t verdicts[VERDICT_NEVER], errors;
    gint64 start_us, shown_us;
    bool is_on_screen;
};

struct progress progress_start(const char *what, size_t total, bool is_quiet);
// Shows it, if it is time to.
void progress_show(struct progress *progress);
// Prints a line that stays.
void progress_tell(struct progress *progress, const struct error *trouble);
void progress_end(struct progress *progress);
