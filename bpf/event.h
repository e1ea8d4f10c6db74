// Raw events: what a source of syscalls hands to the decoder in monitor/trace.
//
// A record is a struct raw_event and then fields, each a struct raw_field and its content, padded
// to RAW_ALIGNMENT. Nothing in it is particular to eBPF.
#pragma once

#include <linux/types.h>

enum {
    RAW_ALIGNMENT = 8,
    RAW_MAX_PATH = 4096,
    RAW_MAX_DATA = 128,
    RAW_MAX_ARGV = 512 * 1024,
    CALL_MAX_ARGS = 6,
    LONGEST_ADDRESS = 128,
    MOST_IOVECS = 8,
    // Of an exec that failed, which a search of PATH repeats many times.
    MOST_ARGV_BYTES = 8192,
};

enum raw_what {
    RAW_CALL,       // a syscall has returned
    RAW_FORK,       // a syscall has made a task, whose id is `ret`
    RAW_EXEC_START, // an exec has succeeded; its flags belong to the RAW_EXEC of this thread
    RAW_ARGV_PIECE, // for the same, from offset `part`
    RAW_EXEC,       // args[0] is the parent's pid, args[1] the size of argv
    RAW_EXIT,       // `ret` is the wait status
    RAW_SIGNAL,     // signal `number` is delivered
    RAW_MARKER,     // PID 1 announces step args[1]
};

enum raw_flag {
    RAW_I386 = 1 << 0,
    RAW_TRUNCATED = 1 << 1,
    RAW_UNREADABLE = 1 << 2,
    RAW_EARLY = 1 << 3,         // it took bytes from a write that has not returned
    RAW_SHARED = 1 << 4,        // a mapping that can be written through
    RAW_INWARD = 1 << 5,        // an ARG_PIPE_END was the reading end
    RAW_THREAD = 1 << 6,        // RAW_FORK of a thread
    RAW_SCRIPT = 1 << 7,        // an exec by way of an interpreter
    RAW_BY_DESCRIPTOR = 1 << 8, // an exec of "/dev/fd/N" or "/dev/fd/N/NAME" by execveat()
};

struct raw_event {
    __u64 time_ns; // CLOCK_MONOTONIC
    __u64 args[CALL_MAX_ARGS];
    __s64 ret;
    __u32 pid, tid; // as the jail sees them
    __s32 number;
    __u16 what;
    __u16 flags;
    __u32 reads_from, writes_to; // tell apart the pipes and unix streams that are in use; or 0
    __u32 part;
    __u32 unused;
};

// What a field belongs to. Slots below these are the arguments.
enum raw_slot {
    SLOT_RESULT = CALL_MAX_ARGS, // the new descriptor, or the executable
    SLOT_STDIN,
    SLOT_STDOUT,
    SLOT_STDERR,
    SLOT_COUNT,
};

enum raw_field_type {
    FIELD_OBJECT,  // struct raw_object, and then a path or a struct raw_socket
    FIELD_FOLDER,  // the path that a relative name starts from
    FIELD_TEXT,    // a string less its NUL, or a small structure
    FIELD_ADDRESS, // a struct sockaddr
    FIELD_DATA,    // bytes that are written; several are joined
    FIELD_ITEM,    // one string of a vector
};

struct raw_field {
    __u16 type;
    __u16 slot;
    __u32 size;
};

enum object_type {
    OBJECT_FILE,
    OBJECT_DIR,
    OBJECT_PIPE,
    OBJECT_DEVICE,
    OBJECT_MEMFD,
    OBJECT_IPC,
    OBJECT_OTHER,
    OBJECT_UNIX, // the sockets come last
    OBJECT_TCP,
    OBJECT_UDP,
    OBJECT_SOCKET,
};

struct raw_object {
    // For OBJECT_UNIX a token, since a socket has no inode until it is accepted. Once the socket
    // is gone, its token may come back for a new one.
    __u64 inode;
    __u32 device;
    __u16 type;
    __u16 is_deleted;
};

// Addresses are IPv6 or IPv4-mapped, and ports are in network order.
struct raw_socket {
    __u64 peer; // the token of the other end, or 0
    __u8 local_ip[16], ip[16];
    __u16 local_port, port;
    __u32 is_datagram; // a unix socket that connects to another's own socket, not to a new one
};

// What an argument of a syscall is. It says both what a source captures and how it is shown.
enum arg_type {
    ARG_NONE,

    // Shown from the register alone.
    ARG_INT,
    ARG_LONG,
    ARG_HEX,
    ARG_POINTER,
    ARG_BUFFER, // filled by the call
    ARG_MODE,
    ARG_OPEN_FLAGS,
    ARG_FD_FLAGS,
    ARG_AT_FLAGS,
    ARG_RENAME_FLAGS,
    ARG_PROTECTION,
    ARG_MAP_FLAGS,
    ARG_CLONE_FLAGS,
    ARG_SEND_FLAGS,
    ARG_RECEIVE_FLAGS,
    ARG_FAMILY,
    ARG_SOCKET_TYPE,
    ARG_FCNTL_COMMAND,
    ARG_SIGNAL,
    ARG_TARGET, // of a signal
    ARG_QUEUE,  // a System V id
    ARG_SEGMENT,
    ARG_FOLDER, // a descriptor that the ARG_PATH after it starts from

    // Captured as fields.
    ARG_FD,
    ARG_SOURCE,   // a descriptor that is read
    ARG_SINK,     // a descriptor that is written
    ARG_PIPE_END, // either, by the way it was opened
    ARG_FD_PAIR,  // the two numbers as text, and the first as an object
    ARG_PATH,
    ARG_TEXT,
    ARG_OPEN_HOW,
    ARG_ARGV,
    ARG_DATA,        // the next argument is its length
    ARG_IOVEC,       // likewise
    ARG_ADDRESS,     // likewise
    ARG_ADDRESS_OUT, // the next argument points at its length
    ARG_MESSAGE,
    ARG_MESSAGES, // an event for each

    ARG_FIRST_CAPTURED = ARG_FD,
};
