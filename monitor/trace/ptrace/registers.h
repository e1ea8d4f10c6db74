// What PTRACE_GET_SYSCALL_INFO cannot do: all of the ptrace tracer that depends on the
// architecture.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// At a seccomp stop or trap: the call is not made, and returns -ERROR. Leaves the cause in errno.
bool registers_cancel_call(pid_t thread, int error);

// At a stop on the way out of a call.
bool registers_read_result(pid_t thread, int64_t *result);

// At a seccomp trap. IS_FOREIGN when the call is of the 32-bit ABI.
bool registers_read_arguments(pid_t thread, bool is_foreign, uint64_t args[6]);
