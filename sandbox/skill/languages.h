// Which files and code blocks are programs, and what runs them.
#pragma once

#include "common/tree.h"

enum language_family { FAMILY_SHELL, FAMILY_PYTHON, FAMILY_JAVASCRIPT, FAMILY_OTHER };

struct language {
    enum language_family family;
    const char *interpreter; // "" for a file that runs by itself; NULL for one that we cannot run
    const char *title;
    const char *names; // extensions, labels and interpreters, each between spaces
};

// By a code block's label, a file's extension or an interpreter's name; NULL if it is none.
const struct language *language_named(const char *name);
// By its #! line, its extension or its first bytes; NULL if it is no program.
const struct language *language_of(const struct tree_entry *file);
// Whether the start of FILE matches PATTERN.
bool has_head(const struct tree_entry *file, const GRegex *pattern);
// Whether it is a shell script that bash cannot read, because Windows saved it.
bool is_windows_shell_script(const struct tree_entry *file);
