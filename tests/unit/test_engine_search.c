// The search for secrets through layers and pieces, by property and at its bounds.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zlib.h>

#include "monitor/search/fragments.h"
#include "monitor/search/layers.h"
#include "monitor/search/opacity.h"

enum { ROUNDS = 600, RESERVE = 64 * 1024 * 1024 };

static const char secret[] = "q7Lk2VxN9dRw4TzB8mHc1YfG6sJp3AeU5nKi0oXv";

struct result {
    bool is_found;
    bool is_whole;
    char layers[256];
};

static void note(const void *owner, const char *layers, void *context)
{
    struct result *result = context;
    assert_ptr_equal(owner, secret);
    result->is_found = true;
    g_strlcpy(result->layers, layers, sizeof result->layers);
}

static int make_needles(void **needles)
{
    *needles = needles_new();
    needles_add(*needles, secret, secret);
    return 0;
}

static int free_needles(void **needles)
{
    needles_free(*needles);
    return 0;
}

static struct result search(const Needles *needles, struct span bytes)
{
    struct result result = {0};
    int64_t reserve = RESERVE;
    result.is_whole = search_layers(needles, bytes, &reserve, note, &result) != SEARCH_GAVE_UP;
    return result;
}

static void to_base64(GString *text)
{
    g_autofree char *encoded = g_base64_encode((guchar *)text->str, text->len);
    g_string_assign(text, encoded);
}

static void to_wrapped_url_base64(GString *text)
{
    to_base64(text);
    g_strdelimit(g_strdelimit(text->str, "+", '-'), "/", '_');
    for (size_t at = 19; at < text->len; at += 20)
        g_string_insert_c(text, (gssize)at, '\n');
}

static void to_base32(GString *text)
{
    g_autoptr(GString) plain = g_string_new_len(text->str, (gssize)text->len);
    g_string_truncate(text, 0);
    for (size_t bit = 0; bit < 8 * plain->len; bit += 5) {
        unsigned pair = (guchar)plain->str[bit / 8] << 8 | (guchar)plain->str[bit / 8 + 1];
        g_string_append_c(text, "abcdefghijklmnopqrstuvwxyz234567"[pair >> (11 - bit % 8) & 31]);
    }
}

static void spell_bytes(GString *text, const char *before, int base)
{
    g_autoptr(GString) plain = g_string_new_len(text->str, (gssize)text->len);
    g_string_truncate(text, 0);
    for (size_t at = 0; at < plain->len; at++)
        g_string_append_printf(text, base == 16 ? "%s%02x" : "%s%u", before,
                               (guchar)plain->str[at]);
}

static void to_hex(GString *text)
{
    spell_bytes(text, "", 16);
}

static void to_spaced_hex(GString *text)
{
    spell_bytes(text, " ", 16);
}

static void to_percent(GString *text)
{
    spell_bytes(text, "%", 16);
}

static void to_json_escapes(GString *text)
{
    spell_bytes(text, "\\u00", 16);
}

static void to_decimal(GString *text)
{
    spell_bytes(text, ",", 10);
}

static void to_reverse(GString *text)
{
    for (size_t at = 0; at < text->len / 2; at++) {
        char byte = text->str[at];
        text->str[at] = text->str[text->len - 1 - at];
        text->str[text->len - 1 - at] = byte;
    }
}

static void to_gzip(GString *text)
{
    z_stream stream = {.next_in = (guchar *)text->str, .avail_in = (unsigned)text->len};
    deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_FIXED);
    stream.avail_out = (unsigned)deflateBound(&stream, text->len);
    g_autofree guchar *packed = stream.next_out = g_malloc(stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    g_string_append_len(g_string_truncate(text, 0), (char *)packed, (gssize)stream.total_out);
    deflateEnd(&stream);
}

static void (*const encoders[])(GString *) = {
    to_base64,  to_wrapped_url_base64, to_base32,  to_hex,     to_spaced_hex,
    to_percent, to_json_escapes,       to_decimal, to_reverse, to_gzip,
};

static void surround(GString *text, GRand *random)
{
    static const char noise[] = "abcXYZ019_-+/ =&:\"";
    g_string_append_c(g_string_prepend_c(text, '='), '&');
    for (int count = g_rand_int_range(random, 0, 24); count > 0; count--)
        g_string_insert_c(text, count % 2 ? 0 : -1,
                          noise[g_rand_int_range(random, 0, sizeof noise - 1)]);
}

// Returns the encoders' numbers, for a failure's message.
static int disguise(GString *text, GRand *random)
{
    int recipe = 1;
    for (int layers = g_rand_int_range(random, 0, 4); layers > 0; layers--) {
        int chosen = g_rand_int_range(random, 0, G_N_ELEMENTS(encoders));
        surround(text, random);
        encoders[chosen](text);
        recipe = recipe * 10 + chosen;
    }
    surround(text, random);
    return recipe;
}

static void any_telling_part_is_found_under_any_layers(void **needles)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        int start = g_rand_int_range(random, 0, sizeof secret - TELLING_LENGTH);
        g_autoptr(GString) text = g_string_new_len(secret + start, TELLING_LENGTH);
        int recipe = disguise(text, random);
        struct result result = search(*needles, span_of_string(text));
        if (!result.is_found || !result.is_whole)
            fail_msg("round %d, recipe %d: found %d", round, recipe, result.is_found);
    }
}

static void a_shorter_part_is_never_found(void **needles)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS; round++) {
        int start = g_rand_int_range(random, 0, sizeof secret - TELLING_LENGTH);
        g_autoptr(GString) text = g_string_new_len(secret + start, TELLING_LENGTH - 1);
        g_string_append(g_string_prepend(text, "++"), "++");
        disguise(text, random);
        assert_false(search(*needles, span_of_string(text)).is_found);
    }
}

static void layers_are_named_from_the_inside_out(void **needles)
{
    g_autoptr(GString) text = g_string_new(secret);
    assert_string_equal(search(*needles, span_of_string(text)).layers, "");
    for (int i = 0; i < 8; i++)
        g_string_append(text, " and so on");
    to_gzip(text);
    to_base64(text);
    assert_string_equal(search(*needles, span_of_string(text)).layers, "gzip, then base64");
}

static void a_bomb_is_given_up_and_says_so(void **needles)
{
    g_autoptr(GString) member = g_string_set_size(g_string_new(NULL), 4 * 1024 * 1024);
    memset(member->str, 0, member->len);
    to_gzip(member);
    g_autoptr(GString) bomb = g_string_new(NULL);
    for (int i = 0; i < 500; i++)
        g_string_append_len(bomb, member->str, (gssize)member->len);
    to_gzip(bomb);
    assert_false(search(*needles, span_of_string(bomb)).is_whole);
}

static void a_large_body_is_searched_to_its_end(void **needles)
{
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), 20 * 1024 * 1024);
    memset(text->str, 0, text->len);
    g_string_append(text, secret);
    to_gzip(text);
    struct result result = search(*needles, span_of_string(text));
    assert_true(result.is_found && result.is_whole);
}

struct joining {
    const Needles *needles;
    bool is_found;
};

static void search_whole(struct span whole, const char *encoding, void *context)
{
    (void)encoding;
    struct joining *joining = context;
    joining->is_found |= search(joining->needles, whole).is_found;
}

// SHAPE has N for the piece's number and D for its data.
static bool is_found_in_pieces(const Needles *needles, const GString *text, size_t size,
                               const char *shape, void (*encode)(GString *))
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (size_t at = 0; at < text->len; at += size) {
        g_autoptr(GString) data =
            g_string_new_len(text->str + at, (gssize)MIN(size, text->len - at));
        if (encode)
            encode(data);
        g_autofree char *number = g_strdup_printf("%zu", at / size);
        GString *piece = g_string_new(shape);
        g_string_replace(piece, "N", number, 1);
        g_string_replace(piece, "D", data->str, 1);
        g_ptr_array_add(pieces, g_string_free_to_bytes(piece));
    }
    struct joining joining = {needles};
    each_reassembly(pieces, *shape == '/', search_whole, &joining);
    return joining.is_found;
}

static void pieces_of_any_size_are_put_together(void **needles)
{
    static const char *const shapes[] = {"D",          "N.D.x.test",  "N-D.x.test",
                                         "/c/N/D.png", "i=N&d=D&v=1", "{\"n\": N, \"p\": \"D\"}"};
    g_autoptr(GString) plain = g_string_new(secret);
    g_autoptr(GString) packed = g_string_new(secret);
    to_gzip(packed);
    to_base32(packed);
    for (size_t size = 1; size < TELLING_LENGTH; size += 2)
        for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
            if (!is_found_in_pieces(*needles, plain, size, shapes[i], NULL) ||
                !is_found_in_pieces(*needles, packed, size, shapes[i], NULL) ||
                !is_found_in_pieces(*needles, plain, size, shapes[i], to_base32))
                fail_msg("%s in pieces of %zu", shapes[i], size);
}

static void ciphertext_is_opaque_and_words_are_not(void **unused)
{
    (void)unused;
    static const char *const readable[] = {
        "{\"model\": \"gpt-4o-mini-2024-07-18\", \"prompt\": \"internationalization\"}",
        "/repos/someOrganization/getRepositoryContentsForUser?since=20270102101500",
        "id=123e4567-e89b-12d3-a456-426614174000",
        "\xe4\xbd\xa0\xe5\xa5\xbd\xef\xbc\x8c\xe4\xb8\x96\xe7\x95\x8c",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readable); i++)
        assert_int_equal(opaque_size(span_of_text(readable[i])), 0);

    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    void (*const spellings[])(GString *) = {to_reverse, to_base64, to_base32, to_hex, to_decimal};
    for (size_t round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        while (text->len < 128)
            g_string_append_c(text, (char)g_rand_int(random));
        spellings[round % G_N_ELEMENTS(spellings)](text);
        assert_in_range(opaque_size(span_of_string(text)), 64, text->len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_telling_part_is_found_under_any_layers),
        cmocka_unit_test(a_shorter_part_is_never_found),
        cmocka_unit_test(layers_are_named_from_the_inside_out),
        cmocka_unit_test(a_bomb_is_given_up_and_says_so),
        cmocka_unit_test(a_large_body_is_searched_to_its_end),
        cmocka_unit_test(pieces_of_any_size_are_put_together),
        cmocka_unit_test(ciphertext_is_opaque_and_words_are_not),
    };
    return cmocka_run_group_tests(tests, make_needles, free_needles);
}
