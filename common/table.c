#include "common/table.h"

#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static guint hash_text(gconstpointer text)
{
    // The kernel gives each process sixteen random bytes.
    uint64_t seed;
    memcpy(&seed, GSIZE_TO_POINTER(getauxval(AT_RANDOM)), sizeof seed);
    return (guint)XXH3_64bits_withSeed(text, strlen(text), seed);
}

GHashTable *text_table_new(GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_text, g_str_equal, free_key, free_value);
}
