#include "monitor/report/tally.h"

#include "common/table.h"
#include "monitor/report/document.h"

enum { ENTRY_OVERHEAD = 64, LONGEST_NAME_SHOWN = 300 };

Tally *tally_new(size_t room)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){g_ptr_array_new_with_free_func(g_free), text_table_new(NULL, NULL), room};
    return tally;
}

void tally_free(Tally *tally)
{
    g_hash_table_unref(tally->by_name);
    g_ptr_array_unref(tally->entries);
    g_free(tally);
}

void tally_add(Tally *tally, const char *name, json_int_t count)
{
    struct tally_entry *entry = g_hash_table_lookup(tally->by_name, name);
    if (!entry) {
        size_t size = strlen(name) + 1;
        if (size + ENTRY_OVERHEAD > tally->room) {
            tally->is_full = true;
            return;
        }
        tally->room -= size + ENTRY_OVERHEAD;
        entry = g_malloc0(sizeof *entry + size);
        memcpy(entry->name, name, size);
        g_ptr_array_add(tally->entries, entry);
        g_hash_table_insert(tally->by_name, entry->name, entry);
    }
    entry->count += count;
}

bool tally_has(const Tally *tally, const char *name)
{
    return g_hash_table_contains(tally->by_name, name);
}

json_t *tally_to_json(const Tally *tally, size_t most)
{
    json_t *items = json_array();
    for (guint i = 0; i < MIN(tally->entries->len, most); i++) {
        const struct tally_entry *entry = tally->entries->pdata[i];
        json_array_append_new(items, json_pack("{s:o, s:I}", "name",
                                               json_of_start(entry->name, LONGEST_NAME_SHOWN),
                                               "count", entry->count));
    }
    return json_pack("{s:i, s:b, s:o}", "total", tally->entries->len, "total_is_cut",
                     tally->is_full, "items", items);
}
