// Whatever a report quotes stays text, on a terminal and in Markdown.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmark.h>
#include <cmocka.h>

#include "common/json.h"
#include "monitor/report/markdown.h"
#include "monitor/report/terminal.h"

enum { ROUNDS = 300, WIDTH = 60 };

static json_t *hostile_text(GRand *chance)
{
    // clang-format off
    static const char *const pieces[] = {
        "`", "``", "\\", " ", "\n", "\n\n# ", "\r", "<b>", "<!--", "[a](b)", "![a](b)", "<http://a>",
        "*", "_", "&lt;", "\033[2J", "\xc2\x9b", "\xe2\x80\xae", "\xff", "漢字", "word", "%s%n",
    };
    // clang-format on
    g_autoptr(GString) text = g_string_new(NULL);
    for (int left = g_rand_int_range(chance, 0, 40); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(chance, 0, G_N_ELEMENTS(pieces))]);
    return json_of_text(text->str);
}

// Fills each string that is "?".
static void fill(json_t *value, GRand *chance)
{
    const char *key;
    json_t *member;
    if (g_strcmp0(json_string_value(value), "?") == 0) {
        json_auto_t *text = hostile_text(chance);
        json_string_set(value, json_string_value(text));
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        fill(json_array_get(value, i), chance);
    json_object_foreach (value, key, member)
        fill(member, chance);
}

static json_t *hostile_report(GRand *chance)
{
    g_autofree char *text = g_strdup(
        "{'verdict': 'malicious', 'skill_name': '?',"
        " 'findings': [{'title': 'T', 'summary': '?', 'lowered': '?', 'evidence':"
        "   [{'kind': 'line', 'source': '?', 'text': '?'}, {'kind': 'send', 'text': '?'}]}],"
        " 'notes': [{'title': 'T', 'summary': '?', 'source': '?'}],"
        " 'gaps': [{'reason': '?', 'remedy': '?'}],"
        " 'coverage': {'steps': [{'source': '?', 'outcome': 'partial', 'reason': '?'}]},"
        " 'activity': {'steps': [{'status': 'failed', 'last_line': '?'}], 'policy': '?',"
        "   'programs': {'total': 2, 'items': [{'name': '?'}, {'name': '?'}]}}}");
    json_t *report = json_loads(g_strdelimit(text, "'", '"'), 0, NULL);
    assert_non_null(report);
    fill(report, chance);
    return report;
}

static void assert_fits_and_is_visible(const char *text)
{
    assert_true(g_utf8_validate(text, -1, NULL));
    int column = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        assert_true(character == '\n' || g_unichar_isprint(character));
        column = character == '\n' ? 0 : column + 1 + g_unichar_iswide(character);
        assert_true(column <= WIDTH);
    }
}

static void the_terminal_gets_only_visible_text_that_fits(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        json_auto_t *report = hostile_report(chance);
        g_autofree char *text = NULL;
        size_t length;
        struct screen screen = {open_memstream(&text, &length), WIDTH, round % 50};
        terminal_report(&screen, report, NULL, round % 2 ? EVERYTHING : ONE_SCREEN);
        fclose(screen.out);
        assert_in_range(length, 100, 20000);
        assert_fits_and_is_visible(text);
    }
}

// The kinds of node that the report's Markdown parses to, in order.
static char *markdown_shape(const json_t *report)
{
    g_autofree char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    markdown_report(out, report);
    fclose(out);
    cmark_node *document = cmark_parse_document(text, length, CMARK_OPT_UNSAFE);
    cmark_iter *walk = cmark_iter_new(document);
    GString *shape = g_string_new(NULL);
    while (cmark_iter_next(walk) != CMARK_EVENT_DONE) {
        cmark_node *node = cmark_iter_get_node(walk);
        if (cmark_node_get_type(node) != CMARK_NODE_TEXT &&
            cmark_node_get_type(node) != CMARK_NODE_CODE)
            g_string_append_printf(shape, "%s ", cmark_node_get_type_string(node));
    }
    cmark_iter_free(walk);
    cmark_node_free(document);
    return g_string_free(shape, FALSE);
}

static void quoted_text_never_changes_the_shape_of_the_markdown(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    g_autofree char *expected = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        json_auto_t *report = hostile_report(chance);
        g_autofree char *shape = markdown_shape(report);
        assert_null(strstr(shape, "link"));
        assert_null(strstr(shape, "html"));
        if (!expected)
            expected = g_strdup(shape);
        assert_string_equal(shape, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_terminal_gets_only_visible_text_that_fits),
        cmocka_unit_test(quoted_text_never_changes_the_shape_of_the_markdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
