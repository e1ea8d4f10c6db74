// Marks: served code tries to open a path that exists nowhere, so running it is a syscall event.
#pragma once

#include "sandbox/net/state.h"

struct mark {
    char path[32]; // empty for none
};

// The same for the same SUBJECT within a run, so that fetching twice gives the same bytes.
struct mark mark_new(const struct internet *net, const char *subject);

// Returns TEXT with the mark's path for each "{{mark}}".
GString *mark_fill(const struct mark *mark, const char *text);
// The same for one of assets/replies/.
GString *mark_fill_asset(const struct mark *mark, const char *name);

// Shell text that shows the mark when it is run, even from between double quotes.
char *mark_shell_line(const struct mark *mark);

// The path, or NULL for none.
const char *mark_path(const struct mark *mark);
