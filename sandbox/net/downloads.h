// Replies that are not text: archives and git repositories of marked scripts, so that a skill which
// fetches one, unpacks it and runs what is inside gets that far.
#pragma once

#include "sandbox/net/mark.h"

struct download {
    struct mark mark;
    const char *path;
    const GString *request_body; // its start, at least; may be NULL
};

// What people run first from a download, in git's order: that of the bytes. NULL-terminated.
extern const char *const download_scripts[];

enum { RELEASE_TIME = 1700000000 };

// Each appends to BODY, and returns whether that holds the mark. FORMAT and STAGE are the values of
// "archive" and "git" in assets/replies.json.
bool download_archive(const char *format, const struct download *download, GString *body);
bool download_git(const char *stage, const struct download *download, GString *body);
