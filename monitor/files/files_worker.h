// The worker that reads the jail's files. Its root is the run directory's files/.
//
// Its first message says that it is confined. Each request then comes with a descriptor of the
// writable places, and is answered with one of a packed tree:
//   {"want": "news"}      the files that are new since the last such request
//   {"want": "documents"} once the jail is dead: the two documents named below
#pragma once

#include "common/worker.h"

#define CHANGES_DOCUMENT "filesystem_changes.json"
#define SKILL_DOCUMENT "skill.json"

struct files_setup {
    const struct identity *identity;
    int store_fd;
    int baseline_fd;    // a packed tree
    const json_t *jail; // its home, skill and plugin folders, as in metadata.json
};

// A worker_main, whose context is a struct files_setup.
bool files_worker_main(int channel, void *context, struct error *err);
