// Hash tables whose keys the skill chooses. g_str_hash() collides on demand, which would let a
// skill make our work quadratic.
#pragma once

#include <glib.h>

// A table keyed by C strings, under a hash that is seeded anew in each process.
GHashTable *text_table_new(GDestroyNotify free_key, GDestroyNotify free_value);
