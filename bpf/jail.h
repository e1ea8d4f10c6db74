// Which jail a task is in, who it is there, and the way out for that jail's events.
//
// Only current_jail() and ring_of() know that there is one jail. To serve more, they would look in
// a table by cgroup and in a map of rings. The first ring is kept out of such a map because adding
// to it waits for an RCU grace period.
#pragma once

#include "bpf/control.h"
#include "bpf/kernel.h"

const volatile struct trace_settings settings;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct jail_state);
} jails SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

// Every syscall on the host pays for this test.
static __always_inline struct jail_state *current_jail(void)
{
    if (bpf_get_current_cgroup_id() != settings.cgroup_id)
        return NULL;
    __u32 first = 0;
    return bpf_map_lookup_elem(&jails, &first);
}

static __always_inline void *ring_of(const struct jail_state *jail)
{
    return &ring;
}

static __always_inline __u32 number_at_level(struct pid *pid, __u32 level)
{
    enum { OFFSET_MASK = 0xfff }; // changes nothing, and gives the verifier a bound
    __u32 number = 0;
    const void *first = __builtin_preserve_access_index(&pid->numbers);
    bpf_probe_read_kernel(&number, sizeof number,
                          first + (level * bpf_core_type_size(struct upid) & OFFSET_MASK));
    return number;
}

// False for the jail's set-up, for PID 1, and for a step's process before its first exec.
static __always_inline bool is_skill(const struct jail_state *jail, struct task_struct *task)
{
    return jail->pid_level != 0 && task->self_exec_id != jail->init_exec_id;
}

static __always_inline void stamp(const struct jail_state *jail, struct raw_event *event)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 host_ids = bpf_get_current_pid_tgid();
    event->time_ns = bpf_ktime_get_ns();
    event->pid = event->tid = number_at_level(task->thread_pid, jail->pid_level);
    if (host_ids >> 32 != (__u32)host_ids)
        event->pid = number_at_level(task->group_leader->thread_pid, jail->pid_level);
}

// Waking the reader for each event would cost more than all the rest.
static __always_inline bool put_in_ring(struct jail_state *jail, void *record, __u64 size)
{
    __u64 before = __sync_fetch_and_add(&jail->produced, size);
    bool wakes = (before ^ (before + size)) > jail->wake_mask;
    return bpf_ringbuf_output(ring_of(jail), record, size,
                              wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

static __always_inline bool send_event(struct jail_state *jail, struct raw_event *event, __u64 size)
{
    stamp(jail, event);
    if (put_in_ring(jail, event, size))
        return true;
    __sync_fetch_and_add(&jail->lost, 1);
    return false;
}
