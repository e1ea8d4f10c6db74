#include "monitor/trace/ptrace/registers.h"

#include <elf.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#if defined(__x86_64__)

// Unlike a register set, these have one layout whatever mode the thread is in.
bool registers_cancel_call(pid_t thread, int error)
{
    return ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, regs.orig_rax), -1L) == 0 &&
           ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, regs.rax), (long)-error) == 0;
}

bool registers_read_result(pid_t thread, int64_t *result)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0)
        return false;
    *result = (int64_t)registers.rax;
    return true;
}

#elif defined(__aarch64__)

static bool transfer(enum __ptrace_request request, pid_t thread, long set, void *bytes,
                     size_t size)
{
    return ptrace(request, thread, set, &(struct iovec){bytes, size}) == 0;
}

bool registers_cancel_call(pid_t thread, int error)
{
    int no_call = -1;
    int64_t first_register = -error;
    return transfer(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &no_call, sizeof no_call) &&
           transfer(PTRACE_SETREGSET, thread, NT_PRSTATUS, &first_register, sizeof first_register);
}

bool registers_read_result(pid_t thread, int64_t *result)
{
    return transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, result, sizeof *result);
}

#else
#error "the ptrace tracer knows the registers of x86-64 and aarch64 only"
#endif
