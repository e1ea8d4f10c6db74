// The last stage of a run: seal the evidence, analyse it, write the reports, print the summary.
#pragma once

#include <glib.h>

#include "common/worker.h"

struct judge_options {
    gboolean json;
    gboolean quiet;
};

// The entries that fill OPTIONS in, for command_parse(). Free the array with g_free().
GOptionEntry *judge_option_entries(struct judge_options *options);
// Checks the options and reads the files that they name, so that a mistake shows before the run.
bool judge_options_load(struct judge_options *options, struct error *err);
void judge_options_clear(struct judge_options *options);

// Starts the worker, while the launcher can still confine it. It gets ready as the run goes on.
bool judge_start(struct worker *judge, const struct identity *identity, int run_fd,
                 const char *run_path, const struct judge_options *options, struct error *err);

// Call once metadata.json is final. Returns the exit status that the verdict gives, or -1.
int judge_finish(struct worker *judge, const struct judge_options *options, struct error *err);
