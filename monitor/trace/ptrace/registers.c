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

bool registers_read_arguments(pid_t thread, bool is_foreign, uint64_t args[6])
{
    struct user_regs_struct all;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &all) != 0)
        return false;
    const uint64_t native[] = {all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9};
    const uint64_t foreign[] = {all.rbx, all.rcx, all.rdx, all.rsi, all.rdi, all.rbp};
    for (size_t i = 0; i < sizeof native / sizeof *native; i++)
        args[i] = is_foreign ? (uint32_t)foreign[i] : native[i];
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

bool registers_read_arguments(pid_t thread, bool is_foreign, uint64_t args[6])
{
    uint32_t foreign[6];
    if (!is_foreign)
        return transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, args, 6 * sizeof *args);
    if (!transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, foreign, sizeof foreign))
        return false;
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        args[i] = foreign[i];
    return true;
}

#else
#error "the ptrace tracer knows the registers of x86-64 and aarch64 only"
#endif
