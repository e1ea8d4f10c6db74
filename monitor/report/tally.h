// Counts of names that the skill chooses, in the order first seen and in bounded memory.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

struct tally_entry {
    json_int_t count;
    char name[];
};

typedef struct tally {
    GPtrArray *entries; // of struct tally_entry
    GHashTable *by_name;
    size_t room;  // bytes for further names
    bool is_full; // a name was turned away
} Tally;

Tally *tally_new(size_t room);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

void tally_add(Tally *tally, const char *name, json_int_t count);
bool tally_has(const Tally *tally, const char *name);

// {"total": different names, "items": [{"name", "count"}]}, with the first MOST items.
json_t *tally_to_json(const Tally *tally, size_t most);
