// Which reads are worth recording: those that may bring a process something new.
//
// Both tables are indexed by hash and never grow. A collision costs a repeated line. Each jail of
// a pool has its own part of them.
#pragma once

#include "bpf/objects.h"

// Something that is written to and read from.
struct box {
    __u64 writes;
    __u64 mapped; // the inbox of a file that can change with no syscall
    __u64 stream; // the one whose bytes `unread` counts
    __s64 unread; // below 0 when a reader has overtaken a write that has not returned
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, BOX_COUNT);
    __type(key, __u32);
    __type(value, struct box);
} boxes SEC(".maps");

// For a program and an object, a digest of the state in which it was last read.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, READING_COUNT);
    __type(key, __u32);
    __type(value, __u64);
} readings SEC(".maps");

static __always_inline struct box *box_of(__u64 name)
{
    __u32 index = own_slot() * BOX_COUNT + (name >> 40) % BOX_COUNT;
    return bpf_map_lookup_elem(&boxes, &index);
}

static __always_inline __u32 stream_tag(__u64 name)
{
    return name >> 32 | 1;
}

// Returns how many bytes are left unread.
static __always_inline __s64 count_bytes(struct box *box, __u64 stream, __s64 change)
{
    if (box->stream != stream) {
        box->stream = stream;
        box->unread = 0;
    }
    return __sync_fetch_and_add(&box->unread, change) + change;
}

// A new unix socket may have the token of an old one that was closed with bytes in it.
__noinline int forget_stream(__u64 name)
{
    struct box *box = box_of(name);
    if (box && box->stream == name)
        box->unread = 0;
    return 0;
}

// Call it after the write's own event has been sent, so that no read that it explains comes first.
__noinline int note_write(struct draft *draft)
{
    struct box *box = draft && draft->sink ? box_of(draft->sink) : NULL;
    if (!box)
        return 0;
    __sync_fetch_and_add(&box->writes, 1);
    if (draft->event.writes_to)
        count_bytes(box, draft->sink, draft->moved);
    return 0;
}

// Notes that TAKEN bytes have left draft->opened, and says whether that is news. A read in another
// MANNER than the last, such as a mapping for execution, is.
__noinline int note_read(struct draft *draft, __u64 taken, __u64 manner)
{
    struct box *box = draft ? box_of(draft->opened.inbox) : NULL;
    if (!box)
        return true;
    const struct opened *opened = &draft->opened;
    if (opened->is_stream && count_bytes(box, opened->inbox, -taken) < 0) {
        draft->event.flags |= RAW_EARLY;
        draft->event.reads_from = stream_tag(opened->inbox);
    }
    if (draft->event.flags & RAW_SHARED)
        box->mapped = opened->inbox;
    if (box->mapped == opened->inbox)
        return true;

    struct task_struct *task = bpf_get_current_task_btf();
    __u64 reader = mix(mix(task->group_leader->start_time, task->tgid), task->self_exec_id);
    __u64 pair = mix(mix(reader + manner, opened->inbox), opened->object.inode);
    // The size gives away a write to a file that has landed but not yet returned.
    __u64 state = mix(mix(pair, box->writes), opened->size + draft->event.reads_from);
    __u32 index = own_slot() * READING_COUNT + (pair >> 40) % READING_COUNT;
    __u64 *last = bpf_map_lookup_elem(&readings, &index);
    if (!last)
        return true;
    bool is_news = *last != state;
    *last = state;
    return is_news;
}
