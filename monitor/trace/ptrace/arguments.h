// Captures what the arguments of a syscall point at, by their types in its row of the table.
#pragma once

#include "monitor/trace/ptrace/draft.h"

// The event has its arguments and result.
void arguments_add(struct draft *draft, const struct call *call);
