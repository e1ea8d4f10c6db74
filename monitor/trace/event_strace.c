// A line of strace.log.
#include "monitor/trace/event.h"
#include "monitor/trace/symbols.h"

static void put_vector(GString *out, struct span vector)
{
    put_char(out, '[');
    while (vector.size > 0) {
        put_c_string(out, span_next_item(&vector));
        if (vector.size > 0)
            put(out, ", ");
    }
    put_char(out, ']');
}

static void put_data(GString *out, struct span data, bool is_cut)
{
    put_c_string(out, data.at ? data : (struct span){"", 0});
    if (is_cut)
        put(out, "...");
}

// The pieces are shown as one.
static void put_iovec(GString *out, struct span data)
{
    put(out, "[{iov_base=");
    put_data(out, data, data.size == RAW_MAX_DATA);
    put(out, "}]");
}

static void put_message(GString *out, struct span address, struct span data)
{
    put(out, "{msg_name=");
    if (address.at)
        put_bytes(out, address.at, address.size);
    else
        put(out, "NULL");
    put(out, ", msg_iov=");
    put_iovec(out, data);
    put_char(out, '}');
}

static void put_value(GString *out, const struct trace_value *value, struct span data)
{
    switch (value->type) {
    case VALUE_NUMBER:
        put_number(out, value->number);
        break;
    case VALUE_POINTER:
        if (value->number == 0)
            put(out, "NULL");
        else
            put_hex(out, (uint64_t)value->number);
        break;
    case VALUE_BUFFER:
        put(out, "\"\"...");
        break;
    case VALUE_SYMBOL:
        put_bytes(out, value->text.at, value->text.size);
        break;
    case VALUE_STRING:
        put_c_string(out, value->text);
        break;
    case VALUE_VECTOR:
        put_vector(out, value->text);
        break;
    case VALUE_DATA:
        put_data(out, data, (uint64_t)value->number > data.size);
        break;
    case VALUE_IOVEC:
        put_iovec(out, data);
        break;
    case VALUE_MESSAGE:
        put_message(out, value->text, data);
        break;
    }
}

static void put_result(GString *out, const struct trace_event *event)
{
    if (event->is_unfinished) {
        put(out, "? ");
        put_errno_name(out, event->error);
        put(out, " (Interrupted)");
    } else if (event->error != 0) {
        const char *description = strerrordesc_np(event->error);
        put(out, "-1 ");
        put_errno_name(out, event->error);
        put(out, " (");
        put(out, description ? description : "Unknown error");
        put_char(out, ')');
    } else if (event->returns_address) {
        put_hex(out, (uint64_t)event->ret);
    } else {
        put_number(out, event->ret);
    }
}

static void put_call(GString *out, const struct trace_event *event)
{
    put(out, event->call);
    put_char(out, '(');
    for (size_t i = 0; i < event->arg_count; i++) {
        if (i > 0)
            put(out, ", ");
        put_value(out, &event->args[i], event->data);
    }
    put(out, ") = ");
    put_result(out, event);
}

void event_put_strace(GString *out, const struct trace_event *event)
{
    enum { PID_COLUMN = 5 };
    size_t start = out->len;
    put_number(out, event->tid);
    do
        put_char(out, ' ');
    while (out->len - start <= PID_COLUMN);

    if (event->kind == CALL_SIGNALLED) {
        put(out, "--- ");
        put_signal_name(out, event->signal);
        put(out, " {si_signo=");
        put_signal_name(out, event->signal);
        put(out, "} ---");
    } else if (event->kind == CALL_EXIT && event->signal != 0) {
        put(out, "+++ killed by ");
        put_signal_name(out, event->signal);
        put(out, " +++");
    } else if (event->kind == CALL_EXIT) {
        put(out, "+++ exited with ");
        put_number(out, event->ret);
        put(out, " +++");
    } else {
        put_call(out, event);
    }
    put_char(out, '\n');
}
