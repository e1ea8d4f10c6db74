// A raw record with its fields sorted by slot, and checked to lie within it.
#pragma once

#include <stdbool.h>

#include "bpf/event.h"
#include "monitor/trace/put.h"

struct record_slot {
    struct span object, folder, text, address;
};

struct record {
    const struct raw_event *event;
    struct record_slot slots[SLOT_COUNT];
    struct span data;  // `at` is NULL when nothing was captured
    struct span items; // a vector
};

// Where the fields that come in pieces are joined. What a record points into it lasts until the
// next is read.
struct record_space {
    char data[RAW_MAX_DATA];
    GString *items;
};

// EVENT is followed by its fields, SIZE bytes in all. False when they are not well formed.
bool record_read(struct record *record, const struct raw_event *event, size_t size,
                 struct record_space *space);
