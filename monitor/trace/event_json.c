// A line of events.jsonl, written directly: building jansson trees would cost more than tracing.
#include <fcntl.h>

#include "common/escape.h"
#include "monitor/trace/event.h"
#include "monitor/trace/symbols.h"

// Every member is put with a comma before it.
#define MEMBER(out, name) put(out, ",\"" name "\":")
#define FLAG(out, name, is_set) ((is_set) ? put(out, ",\"" name "\":true") : (void)0)

static void put_string(GString *out, struct span text)
{
    escape_as_json(out, text.at, text.size);
}

static void put_word(GString *out, const char *word)
{
    put_char(out, '"');
    put(out, word);
    put_char(out, '"');
}

static void put_vector(GString *out, struct span vector)
{
    put_char(out, '[');
    while (vector.size > 0) {
        put_string(out, span_next_item(&vector));
        if (vector.size > 0)
            put_char(out, ',');
    }
    put_char(out, ']');
}

static void put_value(GString *out, const struct trace_value *value)
{
    if (value->type == VALUE_NUMBER)
        put_number(out, value->number);
    else if (value->type == VALUE_VECTOR)
        put_vector(out, value->text);
    else if (value->text.at)
        put_string(out, value->text);
    else
        put(out, "null");
}

static void put_identity(GString *out, const struct trace_object *object, uint64_t number)
{
    put_char(out, '"');
    if (object->type == OBJECT_UNIX)
        put_char(out, 'u');
    else if (object->type == OBJECT_IPC)
        put_char(out, object->is_queue ? 'q' : 'm');
    else
        put_number(out, object->device);
    put_char(out, ':');
    put_digits(out, number, 10, 1);
    put_char(out, '"');
}

static void put_endpoint(GString *out, const char *prefix, const struct endpoint *end)
{
    if (end->port == 0)
        return;
    put(out, prefix);
    put(out, "ip\":\"");
    put_ip(out, end->ip);
    put_char(out, '"');
    put(out, prefix);
    put(out, "port\":");
    put_number(out, end->port);
}

static void put_object_members(GString *out, const struct trace_object *object)
{
    static const char *const type_names[] = {
        [OBJECT_DIR] = "dir",       [OBJECT_PIPE] = "pipe", [OBJECT_DEVICE] = "device",
        [OBJECT_MEMFD] = "memfd",   [OBJECT_IPC] = "ipc",   [OBJECT_OTHER] = "other",
        [OBJECT_UNIX] = "unix",     [OBJECT_TCP] = "tcp",   [OBJECT_UDP] = "udp",
        [OBJECT_SOCKET] = "socket",
    };
    if (object->path.size > 0) {
        MEMBER(out, "path");
        put_string(out, object->path);
    }
    if (!object->is_open)
        return;
    MEMBER(out, "obj");
    put_identity(out, object, object->number);
    if (object->type != OBJECT_FILE) {
        MEMBER(out, "type");
        put_word(out, type_names[object->type]);
    }
    FLAG(out, "deleted", object->is_deleted);
    if (object->peer != 0) {
        MEMBER(out, "peer_obj");
        put_identity(out, object, object->peer);
    }
    put_endpoint(out, ",\"local_", &object->local);
    put_endpoint(out, ",\"", &object->remote);
}

static void put_object(GString *out, const struct trace_object *object)
{
    size_t start = out->len;
    put_object_members(out, object);
    if (out->len == start) {
        put(out, "null");
        return;
    }
    out->str[start] = '{';
    put_char(out, '}');
}

static void put_exec(GString *out, const struct trace_event *event)
{
    const struct trace_exec *exec = event->exec;
    if (exec) {
        MEMBER(out, "ppid");
        put_number(out, exec->ppid);
        MEMBER(out, "cwd");
        put_string(out, exec->cwd);
    }
    if (exec && exec->script.at) {
        MEMBER(out, "script");
        put_string(out, exec->script);
    }
    MEMBER(out, "argv");
    put_vector(out, event->argv);
    if (!exec)
        return;
    MEMBER(out, "stdio");
    for (size_t i = 0; i < STDIO_COUNT; i++) {
        put_char(out, i == 0 ? '[' : ',');
        put_object(out, &exec->stdio[i]);
    }
    put_char(out, ']');
}

static void put_access(GString *out, int flags)
{
    int mode = flags & O_ACCMODE;
    const bool has[] = {mode == O_RDONLY || mode == O_RDWR, mode == O_WRONLY || mode == O_RDWR,
                        flags & O_APPEND, flags & O_CREAT, flags & O_TRUNC};
    put(out, ",\"access\":\"");
    for (size_t i = 0; i < G_N_ELEMENTS(has) && !(flags & O_PATH); i++)
        if (has[i])
            put_char(out, "rwact"[i]);
    put_char(out, '"');
}

static void put_details(GString *out, const struct trace_event *event)
{
    if (event->kind == CALL_EXEC)
        put_exec(out, event);
    if (event->kind == CALL_OPEN)
        put_access(out, event->open_flags);
    if (event->kind == CALL_MODE) {
        put(out, ",\"mode\":\"");
        put_digits(out, (uint64_t)event->mode, 8, 4);
        put_char(out, '"');
    }
    if (event->has_target) {
        MEMBER(out, "target");
        put_number(out, event->target);
    }
    if (event->signal != 0 || event->kind == CALL_SIGNAL) {
        put(out, ",\"signal\":\"");
        put_signal_name(out, event->signal);
        put_char(out, '"');
    }
    FLAG(out, "shared", event->flags & RAW_SHARED);
    if (event->data.at) {
        MEMBER(out, "data");
        put_string(out, event->data);
    }
    if (event->part != 0) {
        MEMBER(out, "part");
        put_number(out, event->part);
    }
    if (event->has_to) {
        MEMBER(out, "to");
        put_object(out, &event->to);
    }
}

static void put_origin(GString *out, const struct trace_event *event)
{
    put(out, "{\"seq\":");
    put_digits(out, event->seq, 10, 1);
    MEMBER(out, "ts");
    put_number(out, event->time_us / G_USEC_PER_SEC);
    put_char(out, '.');
    put_digits(out, (uint64_t)event->time_us % G_USEC_PER_SEC, 10, 6);
    MEMBER(out, "pid");
    put_number(out, event->pid);
    if (event->tid != event->pid) {
        MEMBER(out, "tid");
        put_number(out, event->tid);
    }
    MEMBER(out, "step");
    put_number(out, event->step);
}

static void put_call(GString *out, const struct trace_event *event)
{
    MEMBER(out, "kind");
    put_word(out, call_kind_name(event->kind));
    MEMBER(out, "call");
    put_word(out, event->call);
    put(out, ",\"args\":[");
    for (size_t i = 0; i < event->arg_count; i++) {
        if (i > 0)
            put_char(out, ',');
        put_value(out, &event->args[i]);
    }
    put(out, "],\"ret\":");
    if (event->is_unfinished) {
        put(out, "null");
        return;
    }
    put_number(out, event->ret);
    if (event->error != 0) {
        put(out, ",\"errno\":\"");
        put_errno_name(out, event->error);
        put_char(out, '"');
    }
}

void event_put_json(GString *out, const struct trace_event *event)
{
    put_origin(out, event);
    put_call(out, event);
    put_object_members(out, &event->object);
    put_details(out, event);
    if (event->abi) {
        MEMBER(out, "abi");
        put_word(out, event->abi);
    }
    FLAG(out, "denied", event->is_denied);
    FLAG(out, "unfinished", event->is_unfinished);
    FLAG(out, "early", event->flags & RAW_EARLY);
    FLAG(out, "truncated", event->flags & RAW_TRUNCATED);
    FLAG(out, "unreadable", event->flags & RAW_UNREADABLE);
    put(out, "}\n");
}
