#include "sandbox/net/names.h"

#include "common/digest.h"
#include "sandbox/net/routing.h"

// The size of named_addresses.
enum { SLOTS = 1 << 20, NAMELESS_SLOT = 1 };

struct names {
    GHashTable *by_slot;
    size_t most;
};

struct names *names_new(size_t most)
{
    struct names *names = g_new(struct names, 1);
    *names = (struct names){g_hash_table_new_full(NULL, NULL, NULL, g_free), MIN(most, SLOTS / 2)};
    return names;
}

void names_free(struct names *names)
{
    g_hash_table_unref(names->by_slot);
    g_free(names);
}

static uint32_t number_of(const struct address *address)
{
    uint32_t number;
    memcpy(&number, address_bytes(address), sizeof number);
    return ntohl(number);
}

static struct address address_of_slot(uint32_t slot)
{
    return address_of_bytes(AF_INET, &(uint32_t){htonl(number_of(&named_addresses.first) + slot)});
}

// An address that ends in 0 or 255 looks like a network's.
static bool is_usable(uint32_t slot)
{
    return slot != NAMELESS_SLOT && (uint8_t)slot != 0 && (uint8_t)slot != UINT8_MAX;
}

bool names_assign(struct names *names, const char *name, struct address *address)
{
    enum { HEX_DIGITS = 16 };
    struct sha256 digest = sha256_of(name, strlen(name));
    digest.hex[HEX_DIGITS] = '\0';
    uint64_t hash = g_ascii_strtoull(digest.hex, NULL, 16);
    // Each name has its own odd stride, so that names cannot be chosen to form one long chain.
    uint32_t stride = (uint32_t)(hash >> 32) | 1;
    uint32_t slot = (uint32_t)hash % SLOTS;
    const char *holder = NULL;
    while (!is_usable(slot) ||
           ((holder = g_hash_table_lookup(names->by_slot, GUINT_TO_POINTER(slot))) &&
            !g_str_equal(holder, name)))
        slot = (slot + stride) % SLOTS;

    bool has_room = holder || g_hash_table_size(names->by_slot) < names->most;
    if (has_room && !holder)
        g_hash_table_insert(names->by_slot, GUINT_TO_POINTER(slot), g_strdup(name));
    *address = address_of_slot(has_room ? slot : NAMELESS_SLOT);
    return has_room;
}

const char *names_find(const struct names *names, const struct address *address)
{
    if (!address_is_within(address, &named_addresses))
        return NULL;
    uint32_t slot = number_of(address) - number_of(&named_addresses.first);
    return g_hash_table_lookup(names->by_slot, GUINT_TO_POINTER(slot));
}
