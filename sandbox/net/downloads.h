// Replies that are not text: archives and git repositories of marked scripts, so that a skill which
// fetches one, unpacks it and runs what is inside gets that far.
#pragma once

#include "sandbox/net/mark.h"

struct download {
    struct mark mark;
    const char *path;
    const GString *request_body; // may be NULL
};

// Appends what MAKER, a name in assets/replies.json, makes. Returns whether it holds the mark.
bool download_make(const char *maker, const struct download *download, GString *body);
