// Makes the raw records of a call or an exec, while its thread is stopped.
#pragma once

#include "monitor/trace/ptrace/draft.h"

// The thread's call has ended with RESULT. It is recorded if the table says so.
void capture_return(struct draft *draft, const struct task *task, int64_t result);

// The thread's call is refused. FLAGS is RAW_I386 or 0.
void capture_refusal(struct draft *draft, const struct task *task, int error, unsigned flags);

// The thread has a new program, which has not run yet. PARENT is a pid in the jail.
void capture_exec(struct draft *draft, const struct task *task, const struct task_layout *layout,
                  uint32_t parent);
