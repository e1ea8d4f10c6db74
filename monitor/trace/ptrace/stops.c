#include "monitor/trace/ptrace/stops.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/marker.h"
#include "monitor/trace/calls.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (value), 0, (count))
#define IF_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (value), (count), 0)
#define STOP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE)
#define PASS BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define FOR_CALL(program, number, ...)                                                             \
    add_case(program, number, (struct sock_filter[]){__VA_ARGS__},                                 \
             sizeof((struct sock_filter[]){__VA_ARGS__}))

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "LOAD takes the lower half of an argument");

static void add_case(GByteArray *program, int number, const struct sock_filter *body, size_t size)
{
    struct sock_filter test = UNLESS_EQUAL_SKIP((unsigned)number, (__u8)(size / sizeof *body));
    g_byte_array_append(program, (const guint8 *)&test, sizeof test);
    g_byte_array_append(program, (const guint8 *)body, (guint)size);
}

static void add_row(GByteArray *program, int number, enum call_when when)
{
    if (when == WHEN_MAPPED)
        FOR_CALL(program, number, LOAD(args[3]),
                 BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_ANONYMOUS, 1, 0), STOP, PASS);
    else if (when == WHEN_DUPLICATED)
        FOR_CALL(program, number, LOAD(args[1]), IF_EQUAL_SKIP(F_DUPFD, 1),
                 UNLESS_EQUAL_SKIP(F_DUPFD_CLOEXEC, 1), STOP, PASS);
    else if (when != WHEN_NEVER)
        FOR_CALL(program, number, STOP);
}

GBytes *stops_compile(void)
{
    static const struct sock_filter first = LOAD(nr), last = PASS;
    GByteArray *program = g_byte_array_new();
    g_byte_array_append(program, (const guint8 *)&first, sizeof first);
    for (int number = 0; number < RULE_COUNT; number++)
        if (call_find(number))
            add_row(program, number, call_find(number)->when);
    FOR_CALL(program, SYS_prctl, LOAD(args[0]), UNLESS_EQUAL_SKIP(STEP_MARKER_OPTION, 1), STOP,
             PASS);
    // Not recorded: see pairing.h.
    FOR_CALL(program, SYS_sched_getaffinity, STOP);
    FOR_CALL(program, SYS_sched_setaffinity, STOP);
    g_byte_array_append(program, (const guint8 *)&last, sizeof last);
    return g_byte_array_free_to_bytes(program);
}
