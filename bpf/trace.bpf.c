// The kernel side of the eBPF tracer: five raw tracepoints that turn what a jail does into the raw
// events of event.h. sys_exit sees every call with its result, refused and interrupted ones too, so
// nothing is attached to sys_enter.
#include <linux/errno.h>
#include <linux/mman.h>

#include "bpf/arguments.h"
#include "bpf/registers.h"
#include "common/marker.h"

// The kernel lends its tracing helpers only to programs that say so.
char program_license[] SEC("license") = "Dual MIT/GPL";

enum { ARGV_PIECE = 16 * 1024, MOST_MESSAGES = 1024 };

// The errors with which a seccomp filter of ours answers. The reader decides whether one did.
static __always_inline bool may_be_refusal(long ret)
{
    return ret == -EPERM || ret == -ENOSYS || ret == -EPROTONOSUPPORT;
}

static __always_inline void hear_marker(struct jail_state *jail, struct task_struct *task)
{
    struct raw_event event = {.what = RAW_MARKER};
    read_call(task, &event);
    struct pid *pid = task->thread_pid;
    if ((__u32)event.args[0] != STEP_MARKER_OPTION || number_at_level(pid, pid->level) != 1)
        return;
    jail->root_mount = (__u64)mount_of(BPF_CORE_READ(task, fs, root.mnt));
    jail->init_exec_id = task->self_exec_id;
    jail->pid_level = pid->level;
    send_event(jail, &event, sizeof event);
}

static __always_inline bool can_write(const struct opened *opened)
{
    struct file *file = (struct file *)opened->file;
    return BPF_CORE_READ(file, f_mode) & FMODE_WRITE;
}

// A shared mapping of a file that is open for writing can be made writable at any time.
static __always_inline bool mapping_is_news(struct draft *draft)
{
    __u64 protection = draft->event.args[2], flags = draft->event.args[3];
    if (draft->event.ret < 0 || flags & MAP_ANONYMOUS)
        return false;
    if (!identify_fd(draft, (int)draft->event.args[4]))
        return true;
    if (flags & MAP_SHARED && can_write(&draft->opened))
        draft->event.flags |= RAW_SHARED;
    return note_read(draft, 0, protection & PROT_EXEC);
}

static __always_inline bool source_is_news(struct draft *draft,
                                           const volatile struct call_rule *rule)
{
    __u64 source = rule->source;
    PIN(source);
    if (draft->event.ret <= 0)
        return false;
    if (source >= NO_ARG || !identify_fd(draft, (int)argument(draft, source)))
        return true;
    if (rule->args[source] == ARG_PIPE_END) {
        if (can_write(&draft->opened))
            return true;
        draft->event.flags |= RAW_INWARD;
    }
    bool leaves_bytes = rule->leaves_bytes || argument(draft, rule->receive_flags) & MSG_PEEK;
    return note_read(draft, leaves_bytes ? 0 : draft->event.ret, 0);
}

__noinline int is_worth_recording(struct draft *draft)
{
    const volatile struct call_rule *rule = draft ? rule_of((__u32)draft->event.number) : NULL;
    if (!rule)
        return false;
    switch (rule->when) {
    case WHEN_FAILED:
        return draft->event.ret < 0;
    case WHEN_DUPLICATED:
        return (int)draft->event.args[1] == F_DUPFD || (int)draft->event.args[1] == F_DUPFD_CLOEXEC;
    case WHEN_MAPPED:
        return mapping_is_news(draft);
    default:
        // Asked of a copy too, whose source must be kept count of.
        return source_is_news(draft, rule) || rule->when == WHEN_ALWAYS;
    }
}

static long add_argument_at(__u32 slot, struct loop *loop)
{
    if (loop->slot >> slot & 1)
        add_argument(loop->draft, slot);
    return LOOP_ON;
}

// Captures and sends the call in DRAFT. What PID 1 puts in a step's input is only counted.
__noinline int record_call(struct draft *draft, struct jail_state *jail)
{
    if (!draft || !jail)
        return 0;
    const volatile struct call_rule *rule = rule_of((__u32)draft->event.number);
    draft->used = 0;
    draft->moved = draft->event.ret;
    draft->walk.root_mount = jail->root_mount;
    if (rule && !(draft->event.flags & RAW_I386)) {
        bpf_loop(CALL_MAX_ARGS, add_argument_at, &(struct loop){draft, 0, rule->captured}, 0);
        if (rule->returns_fd && draft->event.ret >= 0)
            add_fd(draft, SLOT_RESULT, (int)draft->event.ret);
    }
    if (draft->event.number == __NR_connect && draft->event.ret == 0)
        forget_stream(draft->opened.outbox);
    if (draft->event.number == __NR_socket && draft->event.ret >= 0)
        forget_stream(draft->opened.object.inode);
    if (is_skill(jail, bpf_get_current_task_btf()))
        send_event(jail, &draft->event, draft_size(draft));
    return note_write(draft);
}

struct jail_loop {
    struct draft *draft;
    struct jail_state *jail;
};

static long record_further_message(__u32 index, struct jail_loop *loop)
{
    loop->draft->event.part = index + 1;
    record_call(loop->draft, loop->jail);
    return LOOP_ON;
}

SEC("raw_tp/sys_exit")
int on_call_return(struct bpf_raw_tracepoint_args *context)
{
    struct jail_state *jail = current_jail();
    if (!jail)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    long ret = (long)context->args[1];
    // It is -1 after rt_sigreturn(), whose result is whatever the program had in that register.
    int number = call_number(task);
    if (number == __NR_prctl && !is_skill(jail, task))
        hear_marker(jail, task);
    const volatile struct call_rule *rule = call_is_i386(task) ? NULL : rule_of((__u32)number);
    bool is_listed = rule && rule->when != WHEN_NEVER;
    if (jail->pid_level == 0 || number == -1 || !(is_listed || may_be_refusal(ret)))
        return 0;

    struct draft *draft = begin_draft(DRAFT_OF_CALLS, RAW_CALL);
    if (!draft)
        return 0;
    read_call(task, &draft->event);
    draft->event.ret = ret;
    if (!may_be_refusal(ret) && !is_worth_recording(draft))
        return 0;
    record_call(draft, jail);
    if (number == __NR_sendmmsg && ret > 1)
        bpf_loop(at_most(ret, MOST_MESSAGES) - 1, record_further_message,
                 &(struct jail_loop){draft, jail}, 0);
    return 0;
}

// Before the child can run, so its events come later. PID 1's forks tell which step a process is.
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    struct jail_state *jail = current_jail();
    if (!jail || jail->pid_level == 0)
        return 0;
    struct task_struct *child = (struct task_struct *)context->args[1];
    struct raw_event event = {.what = RAW_FORK};
    read_call(bpf_get_current_task_btf(), &event);
    event.ret = number_at_level(BPF_CORE_READ(child, thread_pid), jail->pid_level);
    if (BPF_CORE_READ(child, group_leader) != child)
        event.flags |= RAW_THREAD;
    send_event(jail, &event, sizeof event);
    return 0;
}

// A piece that is missing shows as a truncated argv, so it does not count as a lost event.
static long send_argv_piece(__u32 index, struct jail_loop *loop)
{
    struct draft *draft = loop->draft;
    struct mm_struct *memory = bpf_get_current_task_btf()->mm;
    __u64 start = memory->arg_start + (__u64)index * ARGV_PIECE;
    if (start >= memory->arg_end)
        return LOOP_END;
    __u64 size = memory->arg_end - start;
    PIN(size);
    if (size > ARGV_PIECE)
        size = ARGV_PIECE;
    draft->event.part = index * ARGV_PIECE;
    bool is_sent = bpf_probe_read_user(draft->fields, size, (void *)start) == 0 &&
                   put_in_ring(loop->jail, &draft->event, sizeof draft->event + size);
    return is_sent ? LOOP_ON : LOOP_END;
}

static __always_inline void add_program(struct draft *draft, struct linux_binprm *program)
{
    const char *name = BPF_CORE_READ(program, filename);
    if (BPF_CORE_READ(program, interp) != name)
        draft->event.flags |= RAW_SCRIPT;
    if (BPF_CORE_READ(program, fdpath))
        draft->event.flags |= RAW_BY_DESCRIPTOR;
    struct raw_field *field = open_field(draft, FIELD_TEXT, 0);
    if (field)
        close_string(draft, field, bpf_probe_read_kernel_str(field + 1, RAW_MAX_PATH + 1, name));
    if (identify_file(draft, (__u64)BPF_CORE_READ(program, file)))
        add_object(draft, SLOT_RESULT);
    add_folder(draft, 0, AT_FDCWD);
}

// The new program has not run yet, so its argv is as the kernel laid it out.
SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
    struct jail_state *jail = current_jail();
    struct task_struct *task = bpf_get_current_task_btf();
    if (!jail || !is_skill(jail, task))
        return 0;
    struct draft *draft = begin_draft(DRAFT_OF_EXECS, RAW_ARGV_PIECE);
    if (!draft)
        return 0;
    stamp(jail, &draft->event);
    bpf_loop(RAW_MAX_ARGV / ARGV_PIECE, send_argv_piece, &(struct jail_loop){draft, jail}, 0);

    draft->event.what = RAW_EXEC;
    draft->event.part = 0;
    draft->event.args[0] = pid_in(jail, task->real_parent);
    draft->event.args[1] = task->mm->arg_end - task->mm->arg_start;
    draft->walk.root_mount = jail->root_mount;
    add_program(draft, (struct linux_binprm *)context->args[2]);
    for (int fd = 0; fd <= SLOT_STDERR - SLOT_STDIN; fd++)
        if (identify_fd(draft, fd))
            add_object(draft, SLOT_STDIN + fd);
    send_event(jail, &draft->event, draft_size(draft));
    return 0;
}

// Two threads that end together may each find that none is left; the reader keeps the first.
SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *context)
{
    struct jail_state *jail = current_jail();
    struct task_struct *task = bpf_get_current_task_btf();
    if (!jail || !is_skill(jail, task) || task->signal->live.counter != 0)
        return 0;
    struct raw_event event = {.what = RAW_EXIT, .ret = task->exit_code};
    if (task->signal->flags & SIGNAL_GROUP_EXIT)
        event.ret = task->signal->group_exit_code;
    send_event(jail, &event, sizeof event);
    return 0;
}

// Every thread of a process that exits gets a SIGKILL here. A real one shows in the exit status.
SEC("raw_tp/signal_deliver")
int on_signal(struct bpf_raw_tracepoint_args *context)
{
    struct jail_state *jail = current_jail();
    struct raw_event event = {.what = RAW_SIGNAL, .number = (int)context->args[0]};
    if (jail && event.number != SIGKILL && is_skill(jail, bpf_get_current_task_btf()))
        send_event(jail, &event, sizeof event);
    return 0;
}
