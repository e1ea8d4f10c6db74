// Every 8-byte piece of every secret is indexed. A telling part is long enough to cover one of the
// haystack's pieces even if only every ninth is looked up, so most bytes are never compared.
#include "monitor/search/needles.h"

#include <stdint.h>

enum {
    PIECE_LENGTH = sizeof(uint64_t),
    STRIDE = TELLING_LENGTH - PIECE_LENGTH + 1,
    BUCKET_BITS = 15,
};

struct needle {
    char *text;
    size_t length;
    const void *owner;
    const char *disguise;
};

struct piece {
    uint64_t folded;
    guint needle;
    guint offset;
    guint next; // in its bucket, counting from 1
};

struct needles {
    GArray *needles;
    GArray *pieces;
    guint buckets[1 << BUCKET_BITS];
};

static void clear_needle(void *needle)
{
    g_free(((struct needle *)needle)->text);
}

Needles *needles_new(void)
{
    Needles *needles = g_new0(Needles, 1);
    needles->needles = g_array_new(FALSE, FALSE, sizeof(struct needle));
    g_array_set_clear_func(needles->needles, clear_needle);
    needles->pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    return needles;
}

void needles_free(Needles *needles)
{
    if (!needles)
        return;
    g_array_unref(needles->needles);
    g_array_unref(needles->pieces);
    g_free(needles);
}

static inline uint64_t folded_piece(const void *at)
{
    uint64_t piece;
    memcpy(&piece, at, sizeof piece);
    return piece | UINT64_C(0x2020202020202020);
}

static inline size_t bucket_of(uint64_t folded)
{
    return (folded * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - BUCKET_BITS);
}

static void add_needle(Needles *needles, char *text, const void *owner, const char *disguise)
{
    struct needle needle = {text, strlen(text), owner, disguise};
    for (guint offset = 0; offset + PIECE_LENGTH <= needle.length; offset++) {
        uint64_t folded = folded_piece(text + offset);
        guint *bucket = &needles->buckets[bucket_of(folded)];
        struct piece piece = {folded, needles->needles->len, offset, *bucket};
        g_array_append_val(needles->pieces, piece);
        *bucket = needles->pieces->len;
    }
    g_array_append_val(needles->needles, needle);
}

static char *rot13_of(const char *text)
{
    char *rotated = g_ascii_strdown(text, -1);
    for (char *at = rotated; *at; at++)
        if (g_ascii_islower(*at))
            *at += *at <= 'm' ? 13 : -13;
    return rotated;
}

void needles_add(Needles *needles, const char *secret, const void *owner)
{
    // The last one added is tried first, which names a secret of digits alone as plain.
    add_needle(needles, rot13_of(secret), owner, "ROT13");
    add_needle(needles, g_strreverse(g_strdup(secret)), owner, "reversed");
    add_needle(needles, g_strdup(secret), owner, NULL);
}

static bool is_telling(const struct needle *needle, size_t offset, struct span haystack, size_t at)
{
    size_t before = 0;
    while (before < MIN(offset, at) && before < TELLING_LENGTH &&
           g_ascii_tolower(needle->text[offset - before - 1]) ==
               g_ascii_tolower((char)haystack.at[at - before - 1]))
        before++;
    size_t after = 0;
    while (after < MIN(needle->length - offset, haystack.length - at) &&
           before + after < TELLING_LENGTH &&
           g_ascii_tolower(needle->text[offset + after]) ==
               g_ascii_tolower((char)haystack.at[at + after]))
        after++;
    return before + after >= TELLING_LENGTH;
}

void needles_find(const Needles *needles, struct span haystack, needle_visitor *visit,
                  void *context)
{
    for (size_t at = 0; at + PIECE_LENGTH <= haystack.length; at += STRIDE) {
        uint64_t folded = folded_piece(haystack.at + at);
        for (guint next = needles->buckets[bucket_of(folded)]; next > 0;) {
            const struct piece *piece = &g_array_index(needles->pieces, struct piece, next - 1);
            next = piece->next;
            if (piece->folded != folded)
                continue;
            const struct needle *needle =
                &g_array_index(needles->needles, struct needle, piece->needle);
            if (is_telling(needle, piece->offset, haystack, at))
                visit(needle->owner, needle->disguise, context);
        }
    }
}
