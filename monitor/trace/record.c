#include "monitor/trace/record.h"

static void add_data(struct record *record, struct span piece, struct record_space *space)
{
    size_t kept = MIN(piece.size, sizeof space->data - record->data.size);
    memcpy(space->data + record->data.size, piece.at, kept);
    record->data = (struct span){space->data, record->data.size + kept};
}

static bool is_sound_object(struct span content)
{
    const struct raw_object *object = (const void *)content.at;
    if (content.size < sizeof *object || object->type > OBJECT_SOCKET)
        return false;
    return object->type < OBJECT_UNIX || content.size == sizeof *object + sizeof(struct raw_socket);
}

static bool add_field(struct record *record, const struct raw_field *field,
                      struct record_space *space)
{
    struct span content = {(const char *)(field + 1), field->size};
    struct record_slot *slot = &record->slots[field->slot];
    switch (field->type) {
    case FIELD_OBJECT:
        slot->object = content;
        return is_sound_object(content);
    case FIELD_FOLDER:
        slot->folder = content;
        return true;
    case FIELD_TEXT:
        slot->text = content;
        return true;
    case FIELD_ADDRESS:
        slot->address = content;
        return true;
    case FIELD_DATA:
        add_data(record, content, space);
        return true;
    case FIELD_ITEM:
        put_bytes(space->items, content.at, content.size);
        put_char(space->items, '\0');
        return true;
    default:
        return false;
    }
}

bool record_read(struct record *record, const struct raw_event *event, size_t size,
                 struct record_space *space)
{
    *record = (struct record){.event = event};
    space->items->len = 0;
    size_t at = sizeof *event;
    while (at + sizeof(struct raw_field) <= size) {
        const struct raw_field *field = (const void *)((const char *)event + at);
        at += sizeof *field;
        if (field->size > size - at || field->slot >= SLOT_COUNT ||
            !add_field(record, field, space))
            return false;
        at += ((size_t)field->size + RAW_ALIGNMENT - 1) / RAW_ALIGNMENT * RAW_ALIGNMENT;
    }
    record->items = span_of(space->items);
    return at == size;
}
