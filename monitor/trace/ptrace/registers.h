// What PTRACE_GET_SYSCALL_INFO cannot do: all of the ptrace tracer that depends on the
// architecture.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// At a seccomp stop: the call is not made, and returns -ERROR. Leaves the cause in errno.
bool registers_cancel_call(pid_t thread, int error);

// At a stop on the way out of a call.
bool registers_read_result(pid_t thread, int64_t *result);
