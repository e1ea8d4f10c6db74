// One line on a terminal's stderr that says how far a long run has come.
#pragma once

#include "cli/run.h"

void status_line_show(struct run *run, const struct step *step);
void status_line_clear(struct run *run);
