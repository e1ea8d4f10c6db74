#include "monitor/trace/decoder.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "monitor/trace/subjects.h"
#include "monitor/trace/values.h"

enum {
    INIT_PID = 1,
    PID_LIMIT = 1 << 22,
    X32_BIT = 1 << 30,
    MAX_ERRNO = 4095,
    FIRST_RESTART_CODE = 512,
    LAST_RESTART_CODE = 516,
};

struct process {
    uint32_t step : 31; // 0 until it is known
    uint32_t has_ended : 1;
};

struct started_exec {
    unsigned flags;
    GString *argv;
};

struct decoder {
    struct refusal_test refusal;
    int64_t clock_offset_us;
    bool has_seen_marker;
    uint32_t step;             // the last that PID 1 announced
    struct process *processes; // by pid; only the pages in use take memory
    GHashTable *execs;         // a thread to its struct started_exec

    // What the current event points into.
    struct record_space fields;
    struct value_space values;
    struct subjects subjects;
    struct trace_exec exec;
    struct started_exec *last_exec;
    GString *call_name;
};

static void free_string(GString *string)
{
    g_string_free(string, TRUE);
}

static struct started_exec *started_exec_new(unsigned flags)
{
    return g_memdup2(&(struct started_exec){flags, g_string_new(NULL)},
                     sizeof(struct started_exec));
}

static void started_exec_free(gpointer exec)
{
    free_string(((struct started_exec *)exec)->argv);
    g_free(exec);
}

Decoder *decoder_new(struct refusal_test refusal)
{
    Decoder *decoder = g_new0(Decoder, 1);
    decoder->refusal = refusal;
    decoder->clock_offset_us = g_get_real_time() - g_get_monotonic_time();
    decoder->processes = g_new0(struct process, PID_LIMIT);
    decoder->execs = g_hash_table_new_full(NULL, NULL, NULL, started_exec_free);
    decoder->fields.items = g_string_new(NULL);
    for (size_t i = 0; i < CALL_MAX_ARGS; i++)
        decoder->values.text[i] = g_string_new(NULL);
    subjects_start(&decoder->subjects);
    decoder->last_exec = started_exec_new(0);
    decoder->call_name = g_string_new(NULL);
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    g_free(decoder->processes);
    g_hash_table_unref(decoder->execs);
    free_string(decoder->fields.items);
    for (size_t i = 0; i < CALL_MAX_ARGS; i++)
        free_string(decoder->values.text[i]);
    subjects_clear(&decoder->subjects);
    started_exec_free(decoder->last_exec);
    free_string(decoder->call_name);
    g_free(decoder);
}

bool decoder_has_seen_marker(const Decoder *decoder)
{
    return decoder->has_seen_marker;
}

static void start_exec(Decoder *decoder, const struct raw_event *raw)
{
    // One is left over only when its end was lost.
    enum { MOST_EXECS_AT_ONCE = 1024 };
    if (g_hash_table_size(decoder->execs) > MOST_EXECS_AT_ONCE)
        g_hash_table_remove_all(decoder->execs);
    g_hash_table_insert(decoder->execs, GUINT_TO_POINTER(raw->tid), started_exec_new(raw->flags));
}

static void keep_argv_piece(Decoder *decoder, const struct raw_event *raw, size_t size)
{
    struct started_exec *exec = g_hash_table_lookup(decoder->execs, GUINT_TO_POINTER(raw->tid));
    if (exec && exec->argv->len == raw->part && exec->argv->len < RAW_MAX_ARGV)
        put_bytes(exec->argv, (const char *)(raw + 1), size - sizeof *raw);
}

static const struct started_exec *take_exec(Decoder *decoder, uint32_t thread)
{
    gpointer exec = NULL;
    g_hash_table_steal_extended(decoder->execs, GUINT_TO_POINTER(thread), NULL, &exec);
    started_exec_free(decoder->last_exec);
    decoder->last_exec = exec ? exec : started_exec_new(RAW_TRUNCATED);
    return decoder->last_exec;
}

// The registers are gone by the time that an exec has succeeded. Of execveat() the kernel has kept
// the descriptor and the name, as "/dev/fd/N/NAME".
static void recall_exec_args(struct span name, struct trace_event *event)
{
    size_t at = MIN(strlen("/dev/fd/"), name.size);
    struct trace_value *arg = event->args;
    event->call = "execve";
    if (event->flags & RAW_BY_DESCRIPTOR) {
        uint32_t fd = 0;
        for (; at < name.size && g_ascii_isdigit(name.at[at]); at++)
            fd = fd * 10 + (uint32_t)g_ascii_digit_value(name.at[at]);
        at = MIN(at + 1, name.size);
        name = (struct span){name.at ? name.at + at : NULL, name.size - at};
        event->call = "execveat";
        *arg++ = (struct trace_value){VALUE_NUMBER, fd};
    }
    *arg++ = (struct trace_value){name.at ? VALUE_STRING : VALUE_POINTER, 0, name};
    *arg++ = (struct trace_value){VALUE_VECTOR, 0, event->argv};
    event->arg_count = (size_t)(arg - event->args);
}

static void read_exec(Decoder *decoder, const struct record *record, struct trace_event *event)
{
    const struct started_exec *exec = take_exec(decoder, event->tid);
    event->kind = CALL_EXEC;
    event->flags |= exec->flags;
    event->argv = span_of(exec->argv);
    if (event->argv.size != record->event->args[1])
        event->flags |= RAW_TRUNCATED;
    recall_exec_args(record->slots[0].text, event);
    subjects_of_exec(&decoder->subjects, record, event, &decoder->exec);
}

static void read_exit(int status, struct trace_event *event)
{
    event->kind = CALL_EXIT;
    event->call = "exit";
    event->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    event->ret = event->signal ? 128 + event->signal : WEXITSTATUS(status);
}

static const char *name_unlisted(Decoder *decoder, const struct raw_event *raw)
{
    uint32_t arch = raw->flags & RAW_I386   ? SCMP_ARCH_X86
                    : raw->number & X32_BIT ? SCMP_ARCH_X32
                                            : SCMP_ARCH_NATIVE;
    g_autofree char *name =
        raw->number >= 0 ? seccomp_syscall_resolve_num_arch(arch, raw->number) : NULL;
    if (name)
        g_string_assign(decoder->call_name, name);
    else
        g_string_printf(decoder->call_name, "syscall_%#x", (unsigned)raw->number);
    return decoder->call_name->str;
}

static bool is_refused(const Decoder *decoder, const struct raw_event *raw, int error)
{
    if (error != EPERM && error != ENOSYS && error != EPROTONOSUPPORT)
        return false;
    uint64_t args[CALL_MAX_ARGS];
    memcpy(args, raw->args, sizeof args);
    uint32_t arch = raw->flags & RAW_I386 ? SCMP_ARCH_X86 : seccomp_arch_native();
    return decoder->refusal.errno_for(decoder->refusal.context, arch, raw->number, args) == error;
}

// A source sends every call that fails as a refusal would, whether or not the table asks for it.
static bool is_asked_for(const struct call *call, const struct raw_event *raw)
{
    int command = (int)raw->args[1];
    if (call && call->when == WHEN_DUPLICATED)
        return command == F_DUPFD || command == F_DUPFD_CLOEXEC;
    return call && call->when != WHEN_NEVER;
}

static enum decoded read_call(Decoder *decoder, const struct record *record,
                              struct trace_event *event)
{
    const struct raw_event *raw = record->event;
    const struct call *call = raw->flags & RAW_I386 ? NULL : call_find(raw->number);
    event->error = raw->ret < 0 && raw->ret >= -MAX_ERRNO ? (int)-raw->ret : 0;
    event->is_unfinished = event->error >= FIRST_RESTART_CODE && event->error <= LAST_RESTART_CODE;
    event->is_denied = is_refused(decoder, raw, event->error);
    if (raw->what == RAW_CALL && !event->is_denied && !is_asked_for(call, raw))
        return DECODED_NOTHING;

    event->call = call ? call->name : name_unlisted(decoder, raw);
    event->kind = !call ? CALL_OTHER : raw->flags & RAW_INWARD ? CALL_READ : call->kind;
    if (raw->what == RAW_FORK)
        event->kind = raw->flags & RAW_THREAD ? CALL_THREAD : CALL_FORK;
    if (raw->flags & RAW_I386 || (raw->number > 0 && raw->number & X32_BIT))
        event->abi = raw->flags & RAW_I386 ? "i386" : "x32";
    event->part = raw->part;
    event->data = record->data;
    event->argv = record->items;
    values_of_call(record, call, &decoder->values, event);
    if (call) {
        event->returns_address = call->traits & RETURNS_ADDRESS;
        subjects_of_call(&decoder->subjects, record, call, event);
    }
    return DECODED_EVENT;
}

// Keeps the process table up to date, and says whether the record belongs in the logs.
static bool follow_processes(Decoder *decoder, const struct raw_event *raw)
{
    struct process *process = &decoder->processes[raw->pid];
    // Of a process whose start was lost, the step is a guess.
    if (raw->pid == INIT_PID || process->step == 0)
        process->step = decoder->step;
    if (raw->what == RAW_FORK && raw->ret > 0 && raw->ret < PID_LIMIT)
        decoder->processes[raw->ret] = (struct process){.step = process->step};
    if (raw->what == RAW_EXIT && process->has_ended)
        return false;
    process->has_ended = raw->what == RAW_EXIT;
    return raw->pid != INIT_PID;
}

static void begin_event(const Decoder *decoder, const struct raw_event *raw,
                        struct trace_event *event)
{
    memset(event, 0, offsetof(struct trace_event, args));
    event->object = (struct trace_object){0};
    event->time_us = (int64_t)(raw->time_ns / 1000) + decoder->clock_offset_us;
    event->pid = raw->pid;
    event->tid = raw->what == RAW_EXIT ? raw->pid : raw->tid;
    event->step = decoder->processes[raw->pid].step;
    event->ret = raw->ret;
    event->flags = raw->flags;
}

enum decoded decoder_read(Decoder *decoder, const struct raw_event *raw, size_t size,
                          struct trace_event *event)
{
    if (size < sizeof *raw || raw->pid >= PID_LIMIT || raw->what > RAW_MARKER)
        return DECODED_DAMAGE;
    if (raw->what == RAW_EXEC_START) {
        start_exec(decoder, raw);
        return DECODED_NOTHING;
    }
    if (raw->what == RAW_ARGV_PIECE) {
        keep_argv_piece(decoder, raw, size);
        return DECODED_NOTHING;
    }
    if (raw->what == RAW_MARKER && raw->pid == INIT_PID) {
        decoder->has_seen_marker = true;
        decoder->step = (uint32_t)raw->args[1];
    }
    struct record record;
    if (!record_read(&record, raw, size, &decoder->fields))
        return DECODED_DAMAGE;
    if (raw->what == RAW_MARKER || !follow_processes(decoder, raw))
        return DECODED_NOTHING;

    begin_event(decoder, raw, event);
    if (raw->what == RAW_EXEC) {
        read_exec(decoder, &record, event);
    } else if (raw->what == RAW_EXIT) {
        read_exit((int)raw->ret, event);
    } else if (raw->what == RAW_SIGNAL) {
        event->kind = CALL_SIGNALLED;
        event->call = "signal";
        event->signal = raw->number;
    } else {
        return read_call(decoder, &record, event);
    }
    return DECODED_EVENT;
}
