// What one run did that another did not: the core of "diff" and of --variants.
#pragma once

#include "cli/judge.h"

// Reads each run in a worker of its own, and prints the programs, hosts, files read and changed,
// and findings of the run at NEW_PATH that the one at OLD_PATH lacks, and the reverse. Seeds,
// personas, pids and temporary names make no difference. It confines workers, so the caller must
// not have given up root. Returns 0 if the new run did nothing new, 1 if it did, 3 if that cannot
// be told because the new run is damaged or incomplete, or -1.
int compare_runs(const struct identity *identity, const char *old_path, const char *new_path,
                 const struct judge_options *options, struct error *err);
