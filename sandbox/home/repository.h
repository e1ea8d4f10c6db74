// Writes a git repository's objects, index, branch and log, as git itself would have.
#pragma once

#include "common/tree.h"

struct commit {
    const char *message;
    int64_t time;
};

struct tracked_file {
    const struct tree_entry *entry; // its path is relative to the project
    size_t commit;                  // the index of the commit that added it
};

struct history {
    const char *author; // "NAME <ADDRESS>"
    GArray *commits;    // of struct commit, oldest first
    GArray *files;      // of struct tracked_file; repository_add() sorts it
};

// Adds beneath ".git" of PROJECT, for the branch "main" and its copy from "origin".
bool repository_add(Tree *project, const struct history *history, struct error *err);
