#include "monitor/trace/values.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include "monitor/trace/symbols.h"

static struct trace_value number(int64_t value)
{
    return (struct trace_value){VALUE_NUMBER, value};
}

static struct trace_value pointer(uint64_t address)
{
    return (struct trace_value){VALUE_POINTER, (int64_t)address};
}

static struct trace_value symbol(const GString *text)
{
    return (struct trace_value){.type = VALUE_SYMBOL, .text = span_of(text)};
}

static struct trace_value plain_value(enum arg_type type, uint64_t value, GString *text)
{
    switch (type) {
    case ARG_LONG:
        return number((int64_t)value);
    case ARG_POINTER:
        return pointer(value);
    case ARG_BUFFER:
        return (struct trace_value){.type = VALUE_BUFFER};
    case ARG_HEX:
        put_hex(text, value);
        return symbol(text);
    case ARG_MODE:
        put_char(text, '0');
        put_digits(text, (uint16_t)value, 8, 2);
        return symbol(text);
    case ARG_SIGNAL:
        put_signal_name(text, (int)value);
        return symbol(text);
    case ARG_FOLDER:
        put(text, "AT_FDCWD");
        return (int)value == AT_FDCWD ? symbol(text) : number((int)value);
    default:
        return put_symbols(text, type, value) ? symbol(text) : number((int)value);
    }
}

static struct trace_value open_how_value(struct span field, GString *text, int *open_flags)
{
    struct open_how how;
    memcpy(&how, field.at, sizeof how);
    *open_flags = (int)how.flags;
    put(text, "{flags=");
    put_symbols(text, ARG_OPEN_FLAGS, how.flags);
    put(text, ", resolve=");
    put_hex(text, how.resolve);
    put_char(text, '}');
    return symbol(text);
}

static struct trace_value pair_value(struct span field, GString *text)
{
    int pair[2];
    memcpy(pair, field.at, sizeof pair);
    g_string_printf(text, "[%d, %d]", pair[0], pair[1]);
    return symbol(text);
}

// What could not be captured is shown as the pointer that it was.
static struct trace_value captured_value(const struct record *record, size_t position,
                                         enum arg_type type, GString *text, int *open_flags)
{
    const struct record_slot *slot = &record->slots[position];
    const __u64 *args = record->event->args;
    struct trace_value address = pointer(args[position]);
    if (slot->address.at) {
        put_socket_address(text, slot->address);
        address = symbol(text);
    }
    switch (type) {
    case ARG_PATH:
    case ARG_TEXT:
        return slot->text.at ? (struct trace_value){VALUE_STRING, 0, slot->text} : address;
    case ARG_OPEN_HOW:
        return slot->text.size == sizeof(struct open_how)
                   ? open_how_value(slot->text, text, open_flags)
                   : address;
    case ARG_FD_PAIR:
        return slot->text.size == sizeof(int[2]) ? pair_value(slot->text, text) : address;
    case ARG_ARGV:
        return (struct trace_value){VALUE_VECTOR, 0, record->items};
    case ARG_DATA:
        return record->data.at ? (struct trace_value){VALUE_DATA, (int64_t)args[position + 1]}
                               : address;
    case ARG_IOVEC:
        return record->data.at ? (struct trace_value){.type = VALUE_IOVEC} : address;
    case ARG_MESSAGE:
    case ARG_MESSAGES:
        return (struct trace_value){VALUE_MESSAGE, 0, address.text};
    case ARG_ADDRESS:
    case ARG_ADDRESS_OUT:
        return address;
    default:
        return number((int)args[position]);
    }
}

static void note_meaning(enum arg_type type, uint64_t value, struct trace_event *event)
{
    if (type == ARG_OPEN_FLAGS) {
        event->open_flags = (int)value;
    } else if (type == ARG_MODE) {
        event->mode = (int)(value & ALLPERMS);
    } else if (type == ARG_SIGNAL) {
        event->signal = (int)value;
    } else if (type == ARG_TARGET) {
        event->has_target = true;
        event->target = (int)value;
    } else if (type == ARG_SEGMENT && event->error == 0) {
        event->flags |= RAW_SHARED;
    }
}

// An open that creates nothing has no mode.
static bool is_unused(enum arg_type type, const struct trace_event *event)
{
    return type == ARG_NONE || (type == ARG_MODE && event->kind == CALL_OPEN &&
                                !(event->open_flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))));
}

void values_of_call(const struct record *record, const struct call *call, struct value_space *space,
                    struct trace_event *event)
{
    // As for creat(), the one call to open a file without saying how.
    event->open_flags = O_WRONLY | O_CREAT | O_TRUNC;
    for (size_t i = 0; i < CALL_MAX_ARGS; i++) {
        enum arg_type type = call ? call->args[i] : ARG_HEX;
        uint64_t value = record->event->args[i];
        if (is_unused(type, event))
            break;
        if (type == ARG_OPEN_HOW)
            event->open_flags = O_PATH;
        GString *text = space->text[i];
        text->len = 0;
        note_meaning(type, value, event);
        event->args[event->arg_count++] =
            type < ARG_FIRST_CAPTURED ? plain_value(type, value, text)
                                      : captured_value(record, i, type, text, &event->open_flags);
    }
}
