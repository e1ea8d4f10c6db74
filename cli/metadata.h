// metadata.json, and the other documents that say how a run was set up.
#pragma once

#include "cli/run.h"

// Writes them before anything runs, with "complete" false.
bool metadata_begin(struct run *run, struct error *err);

// Replaces metadata.json with how the run went. TROUBLE is what broke it off, or NULL.
bool metadata_finish(struct run *run, const struct error *trouble, struct error *err);
