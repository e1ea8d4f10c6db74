// A decoded event, as both logs write it. docs/events.md says what each member means. Its spans
// point into the raw record and the decoder, and last until the next event is decoded.
#pragma once

#include "monitor/trace/calls.h"
#include "monitor/trace/put.h"

enum value_type {
    VALUE_NUMBER,
    VALUE_POINTER,
    VALUE_BUFFER, // filled by the call, and not captured
    VALUE_SYMBOL, // text of our own making
    VALUE_STRING,
    VALUE_VECTOR,
    VALUE_DATA, // the event's `data`; `number` is how many bytes there were
    VALUE_IOVEC,
    VALUE_MESSAGE, // the same, sent to the address that `text` spells
};

struct trace_value {
    enum value_type type;
    int64_t number;
    struct span text;
};

struct endpoint {
    uint8_t ip[16];
    uint16_t port; // 0 when there is no such end
};

struct trace_object {
    struct span path;
    bool is_open; // all below is known
    bool is_deleted;
    bool is_queue; // of OBJECT_IPC; else a segment of memory
    enum object_type type;
    uint32_t device;
    uint64_t number; // the inode, or for a unix socket a serial number
    uint64_t peer;   // the serial number of the other end, or 0
    struct endpoint local, remote;
};

enum { STDIO_COUNT = SLOT_STDERR - SLOT_STDIN + 1 };

struct trace_exec {
    uint32_t ppid;
    struct span cwd, script;
    struct trace_object stdio[STDIO_COUNT];
};

struct trace_event {
    uint64_t seq;
    int64_t time_us; // since 1970
    uint32_t pid, tid, step;
    enum call_kind kind;
    const char *call;
    size_t arg_count;
    int64_t ret;
    int error;
    bool returns_address;
    bool is_unfinished;
    bool is_denied;
    unsigned flags; // enum raw_flag
    const char *abi;

    // By kind.
    bool has_to;
    int open_flags;
    int mode;
    int signal;
    bool has_target;
    int target;
    uint32_t part;
    struct span data, argv;
    const struct trace_exec *exec; // of one that succeeded

    // Last, as they are large, and are set only as far as `arg_count` and `has_to` say.
    struct trace_value args[CALL_MAX_ARGS];
    struct trace_object object, to;
};

// Each appends one line.
void event_put_json(GString *out, const struct trace_event *event);
void event_put_strace(GString *out, const struct trace_event *event);
