// Where the current syscall's number and arguments are: all that depends on the architecture.
#pragma once

#include "bpf/event.h"
#include "bpf/kernel.h"

enum { AFTER_SIGRETURN = -1 };

struct current_call {
    const struct pt_regs *registers;
    int number;
    bool is_i386; // or, on aarch64, 32-bit Arm
};

#if defined(__TARGET_ARCH_x86_64)

#include <asm/ptrace.h>
#include <asm/unistd_64.h>

enum { TS_COMPAT = 2, I386_EXECVE = 11 };

static __always_inline struct current_call current_call(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
    return (struct current_call){registers, (int)registers->orig_rax,
                                 task->thread_info.status & TS_COMPAT};
}

// After an exec that has succeeded, the number is that of execve() in the new program's ABI.
static __always_inline bool call_is_exec(struct current_call call)
{
    return call.number == (call.is_i386 ? I386_EXECVE : __NR_execve);
}

// The kernel keeps the argument registers until the call has returned.
static __always_inline void read_call(struct current_call call, struct raw_event *event)
{
    const struct pt_regs *registers = call.registers;
    event->number = call.number;
    if (call.is_i386) {
        event->flags |= RAW_I386;
        event->args[0] = (__u32)registers->rbx;
        event->args[1] = (__u32)registers->rcx;
        event->args[2] = (__u32)registers->rdx;
        event->args[3] = (__u32)registers->rsi;
        event->args[4] = (__u32)registers->rdi;
        event->args[5] = (__u32)registers->rbp;
    } else {
        event->args[0] = registers->rdi;
        event->args[1] = registers->rsi;
        event->args[2] = registers->rdx;
        event->args[3] = registers->r10;
        event->args[4] = registers->r8;
        event->args[5] = registers->r9;
    }
}

#elif defined(__TARGET_ARCH_aarch64)

#include <asm/unistd.h>

enum { TIF_32BIT = 22 };

struct pt_regs {
    __u64 regs[31];
    __u64 orig_x0;
    __s32 syscallno;
} __attribute__((preserve_access_index));

static __always_inline struct current_call current_call(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
    return (struct current_call){registers, registers->syscallno,
                                 task->thread_info.flags >> TIF_32BIT & 1};
}

// An exec that has succeeded keeps its number, whatever the new program's ABI.
static __always_inline bool call_is_exec(struct current_call call)
{
    return call.number == __NR_execve || call.number == __NR_execveat;
}

// The first register holds the result by now, and the kernel has put its argument aside.
static __always_inline void read_call(struct current_call call, struct raw_event *event)
{
    const struct pt_regs *registers = call.registers;
    event->number = call.number;
    if (call.is_i386)
        event->flags |= RAW_I386;
    event->args[0] = registers->orig_x0;
    event->args[1] = registers->regs[1];
    event->args[2] = registers->regs[2];
    event->args[3] = registers->regs[3];
    event->args[4] = registers->regs[4];
    event->args[5] = registers->regs[5];
}

#else
#error "the eBPF tracer knows the registers of x86-64 and aarch64 only"
#endif
