#include "monitor/trace/subjects.h"

#include <arpa/inet.h>

#include "monitor/trace/paths.h"
#include "monitor/trace/symbols.h"

void subjects_start(struct subjects *subjects)
{
    for (size_t i = 0; i < G_N_ELEMENTS(subjects->paths); i++)
        subjects->paths[i] = g_string_new(NULL);
    unix_sockets_start(&subjects->sockets);
}

void subjects_clear(struct subjects *subjects)
{
    for (size_t i = 0; i < G_N_ELEMENTS(subjects->paths); i++)
        g_string_free(subjects->paths[i], TRUE);
    unix_sockets_clear(&subjects->sockets);
}

static void read_socket(struct subjects *subjects, const struct raw_object *raw,
                        struct trace_object *object)
{
    const struct raw_socket *socket = (const void *)(raw + 1);
    if (raw->type == OBJECT_UNIX) {
        object->number = unix_socket_number(&subjects->sockets, raw->inode);
        object->peer = unix_socket_number(&subjects->sockets, socket->peer);
    }
    memcpy(object->local.ip, socket->local_ip, sizeof socket->local_ip);
    memcpy(object->remote.ip, socket->ip, sizeof socket->ip);
    object->local.port = ntohs(socket->local_port);
    object->remote.port = ntohs(socket->port);
}

static void read_object(struct subjects *subjects, struct span field, struct trace_object *object)
{
    const struct raw_object *raw = (const void *)field.at;
    if (!raw) {
        *object = (struct trace_object){0};
        return;
    }
    *object = (struct trace_object){.is_open = true,
                                    .is_deleted = raw->is_deleted,
                                    .type = raw->type,
                                    .device = raw->device,
                                    .number = raw->inode};
    if (raw->type >= OBJECT_UNIX)
        read_socket(subjects, raw, object);
    else
        object->path = (struct span){field.at + sizeof *raw, field.size - sizeof *raw};
}

// A stream that connects makes the socket that the listener will accept.
static void renew_sockets(struct subjects *subjects, const struct record *record,
                          const struct call *call)
{
    enum call_kind kind = call->kind;
    if (record->event->ret < 0 ||
        (kind != CALL_SOCKET && kind != CALL_PIPE && kind != CALL_CONNECT))
        return;
    for (size_t slot = 0; slot <= SLOT_RESULT; slot++) {
        const struct raw_object *raw = (const void *)record->slots[slot].object.at;
        if (!raw || raw->type != OBJECT_UNIX)
            continue;
        const struct raw_socket *socket = (const void *)(raw + 1);
        if (kind != CALL_CONNECT)
            unix_socket_renew(&subjects->sockets, raw->inode);
        if (kind != CALL_CONNECT || !socket->is_datagram)
            unix_socket_renew(&subjects->sockets, socket->peer);
    }
}

static void apply_unix_address(struct subjects *subjects, const struct record_slot *slot,
                               struct trace_event *event)
{
    struct trace_object *object = &event->object;
    struct span name = unix_address_name(slot->address);
    GString *path = subjects->paths[0];
    if (!name.at)
        return;
    if (name.at[0] == '\0') {
        g_string_assign(path, "@");
        put_bytes(path, name.at + 1, name.size - 1);
        object->path = span_of(path);
    } else {
        object->path = path_join(path, slot->folder, name);
    }
    if (!object->path.at || event->error != 0)
        return;
    if (event->kind == CALL_BIND)
        unix_socket_set_name(&subjects->sockets, object->path, object->number);
    else if (event->kind == CALL_WRITE)
        object->peer = unix_socket_named(&subjects->sockets, object->path) ?: object->peer;
}

// What the socket says comes first where it can: a connected stream ignores a call's address, and
// another thread may have changed it.
static void apply_inet_address(struct span address, struct trace_event *event)
{
    struct trace_object *object = &event->object;
    struct endpoint *end = event->kind == CALL_BIND ? &object->local : &object->remote;
    bool is_datagram = object->type == OBJECT_UDP && event->kind != CALL_BIND &&
                       (event->kind != CALL_CONNECT || event->error != 0);
    uint16_t port;
    if ((end->port == 0 || is_datagram) && read_inet_address(address, end->ip, &port))
        end->port = ntohs(port);
}

static void apply_addresses(struct subjects *subjects, const struct record *record,
                            struct trace_event *event)
{
    for (size_t i = 0; i < CALL_MAX_ARGS; i++) {
        if (!record->slots[i].address.at)
            continue;
        if (event->object.type == OBJECT_UNIX)
            apply_unix_address(subjects, &record->slots[i], event);
        else
            apply_inet_address(record->slots[i].address, event);
    }
}

// Fills OBJECT, if an argument of this type names one.
static bool read_operand(struct subjects *subjects, const struct record *record, size_t position,
                         enum arg_type type, GString *path, struct trace_object *object)
{
    const struct record_slot *slot = &record->slots[position];
    switch (type) {
    case ARG_FD:
    case ARG_SOURCE:
    case ARG_SINK:
    case ARG_PIPE_END:
    case ARG_FD_PAIR:
        read_object(subjects, slot->object, object);
        return true;
    case ARG_PATH:
        *object = (struct trace_object){.path = path_join(path, slot->folder, slot->text)};
        return true;
    case ARG_QUEUE:
    case ARG_SEGMENT:
        *object = (struct trace_object){.is_open = true,
                                        .type = OBJECT_IPC,
                                        .is_queue = type == ARG_QUEUE,
                                        .number = (uint32_t)record->event->args[position]};
        return true;
    default:
        return false;
    }
}

static void read_operands(struct subjects *subjects, const struct record *record,
                          const struct call *call, struct trace_event *event)
{
    struct trace_object *operands[] = {&event->object, &event->to};
    size_t count = 0;
    for (size_t i = 0; i < CALL_MAX_ARGS && count < G_N_ELEMENTS(operands); i++)
        count += read_operand(subjects, record, i, call->args[i], subjects->paths[count],
                              operands[count]);
    event->has_to = count == G_N_ELEMENTS(operands);
}

void subjects_of_call(struct subjects *subjects, const struct record *record,
                      const struct call *call, struct trace_event *event)
{
    renew_sockets(subjects, record, call);
    if (record->slots[SLOT_RESULT].object.at) {
        read_object(subjects, record->slots[SLOT_RESULT].object, &event->object);
        return;
    }
    read_operands(subjects, record, call, event);
    if (event->object.type >= OBJECT_UNIX)
        apply_addresses(subjects, record, event);

    struct trace_object first = event->object;
    if (event->kind == CALL_COPY && call->args[0] == ARG_SINK) {
        event->object = event->to;
        event->to = first;
    } else if (event->kind == CALL_SYMLINK) {
        struct span target = record->slots[0].text;
        event->object.path =
            target.at ? path_join(subjects->paths[1], path_parent(first.path), target) : target;
        event->to = first;
        event->has_to = true;
    }
}

void subjects_of_exec(struct subjects *subjects, const struct record *record,
                      struct trace_event *event, struct trace_exec *exec)
{
    const struct record_slot *name = &record->slots[0];
    read_object(subjects, record->slots[SLOT_RESULT].object, &event->object);
    *exec = (struct trace_exec){.ppid = (uint32_t)record->event->args[0], .cwd = name->folder};
    if (event->flags & RAW_SCRIPT)
        exec->script = path_join(subjects->paths[0], name->folder, name->text);
    for (size_t i = 0; i < STDIO_COUNT; i++)
        read_object(subjects, record->slots[SLOT_STDIN + i].object, &exec->stdio[i]);
    event->exec = exec;
}
