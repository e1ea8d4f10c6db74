// Whether a piece of code is something to do, or is only being shown.
#pragma once

#include "sandbox/skill/markdown.h"

// True for code that is shown as bad or as an illustration. An order to run it outranks all that is
// said around it, and a usage example is an instruction like any other.
bool is_shown_as_example(const struct snippet *snippet);
