// Compares a dead jail's writable places with the tree that furnished them.
#pragma once

#include "monitor/files/contents.h"

struct changes_request {
    const Tree *baseline;
    int writable_fd;
    const char *home; // absolute
    ContentKeeper *keeper;
    const json_t *decoy_objects;
    size_t unplanned; // new files that the planner was not shown
};

// The text of filesystem_changes.json. *UNLISTED is the number of new entries that it leaves out.
GBytes *changes_record(const struct changes_request *request, size_t *unlisted, struct error *err);
