#include "monitor/trace/sockets.h"

#include "common/digest.h"
#include "common/table.h"

// Both far above what a jail can have open at once. Past them a table starts again, so that memory
// stays bounded.
enum { MOST_TOKENS = 1 << 19, MOST_NAMES = 1 << 16 };

void unix_sockets_start(struct unix_sockets *sockets)
{
    *sockets = (struct unix_sockets){g_hash_table_new(NULL, NULL), text_table_new(g_free, NULL), 0};
}

void unix_sockets_clear(struct unix_sockets *sockets)
{
    g_hash_table_unref(sockets->by_token);
    g_hash_table_unref(sockets->by_name);
}

static void remember(GHashTable *table, guint most, gpointer key, uint64_t number)
{
    if (g_hash_table_size(table) >= most)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, key, GSIZE_TO_POINTER(number));
}

uint64_t unix_socket_number(struct unix_sockets *sockets, uint64_t token)
{
    uint64_t number =
        GPOINTER_TO_SIZE(g_hash_table_lookup(sockets->by_token, GSIZE_TO_POINTER(token)));
    if (number != 0 || token == 0)
        return number;
    remember(sockets->by_token, MOST_TOKENS, GSIZE_TO_POINTER(token), ++sockets->last);
    return sockets->last;
}

void unix_socket_renew(struct unix_sockets *sockets, uint64_t token)
{
    g_hash_table_remove(sockets->by_token, GSIZE_TO_POINTER(token));
}

// Names are kept as digests, since they may be long and may hold a NUL.
void unix_socket_set_name(struct unix_sockets *sockets, struct span name, uint64_t number)
{
    struct sha256 digest = sha256_of(name.at, name.size);
    remember(sockets->by_name, MOST_NAMES, g_strdup(digest.hex), number);
}

uint64_t unix_socket_named(const struct unix_sockets *sockets, struct span name)
{
    struct sha256 digest = sha256_of(name.at, name.size);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(sockets->by_name, digest.hex));
}
