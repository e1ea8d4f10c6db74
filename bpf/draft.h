// A record while it is being put together.
//
// Functions that are not static are verified once, on their own, which keeps loading fast. The
// verifier then knows nothing of their callers, hence their checks for NULL and of sizes.
#pragma once

#include "bpf/event.h"
#include "bpf/kernel.h"

enum {
    LARGEST_FIELD = sizeof(struct raw_field) + sizeof(struct raw_object) + RAW_MAX_PATH + 8,
    LAST_FIELD_AT = 20 * 1024,
    LONGEST_NAME = 255,
};

// An open file, as far as telling it from others needs.
struct opened {
    int fd;
    __u32 is_stream; // a pipe or a unix stream, where each byte written is read once
    __u64 file, sock, size;
    __u64 inbox, outbox; // what it reads from and writes to, for flow.h
    __u64 peer;
    __u32 has_path;
    struct raw_object object;
};

// A walk from a file up to the root, which fills `text` from its end.
struct walk {
    __u64 dentry, mount, mount_root, root_mount;
    __u32 start;
    __u32 is_whole;
    char text[RAW_MAX_PATH + LONGEST_NAME + 1];
};

struct draft {
    struct opened opened;
    __u64 sink; // the outbox that the call wrote to, or 0
    __u64 moved;
    __u32 used; // of `fields`
    struct walk walk;
    struct raw_event event;
    char fields[LAST_FIELD_AT + LARGEST_FIELD];
};

// Where tracepoints are preemptible one program can interrupt another, though never itself.
enum draft_owner { DRAFT_OF_CALLS, DRAFT_OF_EXECS, DRAFT_OWNERS };

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, DRAFT_OWNERS);
    __type(key, __u32);
    __type(value, struct draft);
} drafts SEC(".maps");

// What the callbacks of bpf_loop() get, which has to be on the stack.
struct loop {
    struct draft *draft;
    __u64 address;
    __u32 slot;
};

enum { LOOP_ON, LOOP_END };

// Keeps the compiler from checking one copy of a value and using another.
#define PIN(value) asm volatile("" : "+r"(value))

static __always_inline struct draft *begin_draft(__u32 owner, enum raw_what what)
{
    struct draft *draft = bpf_map_lookup_elem(&drafts, &owner);
    if (!draft)
        return NULL;
    draft->event = (struct raw_event){.what = what};
    draft->opened.fd = -1;
    draft->sink = 0;
    draft->used = 0;
    return draft;
}

static __always_inline __u64 draft_size(const struct draft *draft)
{
    __u64 used = draft->used;
    PIN(used);
    return sizeof draft->event + (used < sizeof draft->fields ? used : sizeof draft->fields);
}

static __always_inline __u64 argument(const struct draft *draft, __u64 index)
{
    PIN(index);
    return index < CALL_MAX_ARGS ? draft->event.args[index] : 0;
}

// Room for LARGEST_FIELD bytes, or NULL.
static __always_inline struct raw_field *open_field(struct draft *draft, __u32 type, __u32 slot)
{
    __u64 used = draft->used;
    PIN(used);
    if (used > LAST_FIELD_AT) {
        draft->event.flags |= RAW_TRUNCATED;
        return NULL;
    }
    struct raw_field *field = (struct raw_field *)(draft->fields + used);
    field->type = type;
    field->slot = slot;
    return field;
}

static __always_inline void close_field(struct draft *draft, struct raw_field *field, __u32 size)
{
    field->size = size;
    draft->used += sizeof *field + ((size + RAW_ALIGNMENT - 1) & -RAW_ALIGNMENT);
}

// Copies up to RAW_MAX_PATH bytes of the process's memory.
__noinline int add_user_bytes(struct draft *draft, __u32 type, __u32 slot, __u64 address,
                              __u64 size)
{
    struct raw_field *field = draft ? open_field(draft, type, slot) : NULL;
    PIN(size);
    if (!field || size > RAW_MAX_PATH)
        return false;
    if (bpf_probe_read_user(field + 1, size, (void *)address) != 0) {
        draft->event.flags |= RAW_UNREADABLE;
        return false;
    }
    close_field(draft, field, size);
    return true;
}

// Ends a field that a string was read into. Returns the string's first byte, or -1.
static __always_inline int close_string(struct draft *draft, struct raw_field *field, long size)
{
    if (size <= 0) {
        draft->event.flags |= RAW_UNREADABLE;
        return -1;
    }
    if (size > RAW_MAX_PATH)
        draft->event.flags |= RAW_TRUNCATED;
    close_field(draft, field, size - 1);
    return *(__u8 *)(field + 1);
}

__noinline int add_user_string(struct draft *draft, __u32 type, __u32 slot, __u64 address)
{
    struct raw_field *field = draft ? open_field(draft, type, slot) : NULL;
    if (!field)
        return -1;
    return close_string(draft, field,
                        bpf_probe_read_user_str(field + 1, RAW_MAX_PATH + 1, (void *)address));
}
