// Captures what the arguments of a syscall point at, by their types in its rule.
//
// This happens as the call returns, when the kernel has paged in all that it used.
#pragma once

#include <linux/openat2.h>

#include "bpf/flow.h"

enum {
    LONGEST_ADDRESS = 128,
    MOST_IOVECS = 8,
    // Of an exec that failed, which a search of PATH repeats many times.
    MOST_ARGV_BYTES = 8192,
};

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    return value < limit ? value : limit;
}

static __always_inline bool read_user(struct draft *draft, void *to, __u32 size, __u64 address)
{
    if (bpf_probe_read_user(to, size, (void *)address) == 0)
        return true;
    draft->event.flags |= RAW_UNREADABLE;
    return false;
}

__noinline int add_fd(struct draft *draft, __u32 slot, int fd)
{
    if (!draft)
        return false;
    if (identify_fd(draft, fd)) {
        add_object(draft, slot);
        return true;
    }
    // Another thread has closed it since.
    if (draft->event.ret >= 0)
        draft->event.flags |= RAW_UNREADABLE;
    return false;
}

static __always_inline void add_sink(struct draft *draft, __u32 slot, int fd)
{
    if (!add_fd(draft, slot, fd) || draft->event.ret <= 0 || draft->event.flags & RAW_INWARD)
        return;
    draft->sink = draft->opened.outbox;
    if (draft->opened.is_stream)
        draft->event.writes_to = stream_tag(draft->sink);
}

static __always_inline void add_fd_pair(struct draft *draft, __u32 slot, __u64 address)
{
    int pair[2];
    if (draft->event.ret != 0 || !read_user(draft, pair, sizeof pair, address))
        return;
    add_fd(draft, slot, pair[0]);
    forget_stream(draft->opened.inbox);
    forget_stream(draft->opened.outbox);
    add_user_bytes(draft, FIELD_TEXT, slot, address, sizeof pair);
}

static long add_iovec(__u32 index, struct loop *loop)
{
    struct user_iovec piece;
    if (!read_user(loop->draft, &piece, sizeof piece, loop->address + index * sizeof piece))
        return LOOP_END;
    if (piece.length > 0)
        add_user_bytes(loop->draft, FIELD_DATA, loop->slot, piece.base,
                       at_most(piece.length, RAW_MAX_DATA));
    return piece.length < RAW_MAX_DATA ? LOOP_ON : LOOP_END;
}

__noinline int add_iovecs(struct draft *draft, __u32 slot, __u64 address, __u64 count)
{
    if (draft)
        bpf_loop(at_most(count, MOST_IOVECS), add_iovec, &(struct loop){draft, address, slot}, 0);
    return 0;
}

__noinline int add_address(struct draft *draft, __u32 slot, __u64 address, __u32 size)
{
    if (!draft || !address || size == 0)
        return 0;
    add_user_bytes(draft, FIELD_ADDRESS, slot, address, at_most(size, LONGEST_ADDRESS));
    // The name of a unix socket may be relative.
    if (draft->opened.object.type == OBJECT_UNIX)
        add_folder(draft, slot, AT_FDCWD);
    return 0;
}

static __always_inline void add_address_out(struct draft *draft, __u32 slot, __u64 address,
                                            __u64 size_address)
{
    __u32 size;
    if (address && draft->event.ret >= 0 && read_user(draft, &size, sizeof size, size_address))
        add_address(draft, slot, address, size);
}

__noinline int add_message(struct draft *draft, __u32 slot, __u64 address)
{
    struct user_msghdr header;
    if (!draft || !read_user(draft, &header, sizeof header, address))
        return 0;
    add_address(draft, slot, header.name, header.name_length);
    add_iovecs(draft, slot, header.iov, header.iov_count);
    return 0;
}

static __always_inline void add_next_message(struct draft *draft, __u32 slot, __u64 first)
{
    struct user_mmsghdr *message = (struct user_mmsghdr *)first + draft->event.part;
    __u32 sent = 0;
    if (draft->event.ret > 0)
        read_user(draft, &sent, sizeof sent, (__u64)&message->length);
    draft->moved = sent;
    add_message(draft, slot, (__u64)message);
}

static long add_argv_item(__u32 index, struct loop *loop)
{
    struct draft *draft = loop->draft;
    __u64 item;
    if (!read_user(draft, &item, sizeof item, loop->address + index * sizeof item) || !item)
        return LOOP_END;
    if (draft->used > MOST_ARGV_BYTES) {
        draft->event.flags |= RAW_TRUNCATED;
        return LOOP_END;
    }
    return add_user_string(draft, FIELD_ITEM, loop->slot, item) < 0 ? LOOP_END : LOOP_ON;
}

__noinline int add_argv(struct draft *draft, __u32 slot, __u64 address)
{
    if (draft && address)
        bpf_loop(MOST_ARGV_BYTES, add_argv_item, &(struct loop){draft, address, slot}, 0);
    return 0;
}

// The folder is not needed when the call returned a descriptor, which knows its own path.
static __always_inline void add_path(struct draft *draft, __u32 slot, __u64 address,
                                     const volatile struct call_rule *rule)
{
    int first = address ? add_user_string(draft, FIELD_TEXT, slot, address) : '\0';
    if (first < 0 || first == '/' || (rule->returns_fd && draft->event.ret >= 0))
        return;
    __u64 before = slot - 1;
    PIN(before);
    bool has_folder = before < CALL_MAX_ARGS && rule->args[before] == ARG_FOLDER;
    add_folder(draft, slot, has_folder ? (int)argument(draft, before) : AT_FDCWD);
}

static __always_inline const volatile struct call_rule *rule_of(__u64 number)
{
    PIN(number);
    return number < RULE_COUNT ? &settings.rules[number] : NULL;
}

__noinline int add_argument(struct draft *draft, __u64 slot)
{
    const volatile struct call_rule *rule = draft ? rule_of((__u32)draft->event.number) : NULL;
    if (!rule || slot >= CALL_MAX_ARGS)
        return 0;
    __u64 value = argument(draft, slot);
    __u64 next = argument(draft, slot + 1);
    switch (rule->args[slot]) {
    case ARG_FD:
    case ARG_SOURCE:
        return add_fd(draft, slot, (int)value);
    case ARG_SINK:
    case ARG_PIPE_END:
        add_sink(draft, slot, (int)value);
        return 0;
    case ARG_FD_PAIR:
        add_fd_pair(draft, slot, value);
        return 0;
    case ARG_PATH:
        add_path(draft, slot, value, rule);
        return 0;
    case ARG_TEXT:
        return value ? add_user_string(draft, FIELD_TEXT, slot, value) : 0;
    case ARG_OPEN_HOW:
        return add_user_bytes(draft, FIELD_TEXT, slot, value, sizeof(struct open_how));
    case ARG_ARGV:
        return add_argv(draft, slot, value);
    case ARG_DATA:
        return add_user_bytes(draft, FIELD_DATA, slot, value, at_most(next, RAW_MAX_DATA));
    case ARG_IOVEC:
        return draft->event.flags & RAW_INWARD ? 0 : add_iovecs(draft, slot, value, next);
    case ARG_ADDRESS:
        return add_address(draft, slot, value, next);
    case ARG_ADDRESS_OUT:
        add_address_out(draft, slot, value, next);
        return 0;
    case ARG_MESSAGE:
        return add_message(draft, slot, value);
    case ARG_MESSAGES:
        add_next_message(draft, slot, value);
        return 0;
    default:
        return 0;
    }
}
