// Tells a Python or JavaScript block that can run by itself from a piece of some larger program.
#pragma once

#include "sandbox/skill/languages.h"

// Returns why the block is not worth a step, or NULL. One that reaches for files, processes or the
// network before it first needs something missing is always worth one.
char *why_fragment(const char *code, enum language_family family);
