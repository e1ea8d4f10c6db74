// The reversible escape, the JSON emitter and the terminal escape, by example and by property.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/escape.h"
#include "common/json.h"

enum { ROUNDS = 20000 };

// Built from the pieces that the escapes treat specially, so that they meet in every order.
static GString *random_bytes(GRand *random)
{
    static const char *const pieces[] = {"\\",
                                         "x",
                                         "\\x",
                                         "5c",
                                         "00",
                                         "ff",
                                         "FF",
                                         "41",
                                         "\"",
                                         "\n",
                                         "\x1b",
                                         "\xc3\xa9",
                                         "\xc3",
                                         "\x7f",
                                         "\xc2\x9b",
                                         "\xed\xa0\x80",
                                         "\xc0\x80",
                                         "\xe2\x80\xae",
                                         "\xf0\x9f\x98\x80",
                                         "\xf4\x90\x80\x80",
                                         "\xef\xbf\xbf"};
    GString *bytes = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, 12); count > 0; count--)
        if (g_rand_int_range(random, 0, 4) == 0)
            g_string_append_c(bytes, (char)g_rand_int_range(random, 0, 256));
        else
            g_string_append(bytes, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return bytes;
}

static void assert_escapes_to(const char *bytes, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    escape_bytes(text, bytes, strlen(bytes));
    assert_string_equal(text->str, expected);
}

static void ordinary_text_is_unchanged(void **state)
{
    (void)state;
    assert_escapes_to("caf\xc3\xa9 C:\\dir \\x41\n", "caf\xc3\xa9 C:\\dir \\x41\n");
    assert_escapes_to("a\xff", "a\\xff");
    assert_escapes_to("\\xff", "\\x5cxff");
}

static void jansson_reads_back_what_the_emitter_writes(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) bytes = random_bytes(random);
        g_autoptr(GString) emitted = g_string_new(NULL);
        escape_as_json(emitted, bytes->str, bytes->len);
        assert_null(strchr(emitted->str, '\n'));

        json_auto_t *parsed = json_loads(emitted->str, JSON_DECODE_ANY, NULL);
        json_auto_t *built = json_of_bytes(bytes->str, bytes->len);
        assert_true(json_equal(parsed, built));
        g_autoptr(GBytes) back = json_to_bytes(parsed);
        g_autoptr(GBytes) original = g_bytes_new(bytes->str, bytes->len);
        assert_true(g_bytes_equal(back, original));
    }
}

static void nothing_reaches_a_terminal_as_a_control(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) bytes = random_bytes(random);
        g_autofree char *line = escape_for_terminal(bytes->str);
        assert_true(g_utf8_validate(line, -1, NULL));
        for (const char *at = line; *at; at = g_utf8_next_char(at)) {
            GUnicodeType type = g_unichar_type(g_utf8_get_char(at));
            assert_true(type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_text_is_unchanged),
        cmocka_unit_test(jansson_reads_back_what_the_emitter_writes),
        cmocka_unit_test(nothing_reaches_a_terminal_as_a_control),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
