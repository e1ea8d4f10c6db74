// The unified diff: its form, that it is the shortest, and that chosen input cannot make it slow.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "monitor/files/unified_diff.h"

enum { MAX_LINES = 40 };

static char *diff_of(const char *path, const char *before, const char *after)
{
    g_autoptr(GBytes) old = before ? g_bytes_new(before, strlen(before)) : NULL;
    g_autoptr(GBytes) new = g_bytes_new(after, strlen(after));
    GString *out = g_string_new(NULL);
    assert_true(unified_diff(out, path, old, new, G_MAXSIZE));
    return g_string_free(out, FALSE);
}

static void check(const char *path, const char *before, const char *after, const char *expected)
{
    g_autofree char *diff = diff_of(path, before, after);
    assert_string_equal(diff, expected);
}

static void has_the_usual_form(void **state)
{
    (void)state;
    check("f", "a\n", "a\n", "");
    check("f", NULL, "a\n", "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n");
    check("f", "a\nb\n", "", "--- a/f\n+++ b/f\n@@ -1,2 +0,0 @@\n-a\n-b\n");
    check("f", "a", "a\n", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n");
    check("f", "x\n1\n2\n3\n4\n5\n6\n7\ny\n", "1\n2\n3\n4\n5\n6\n7\n",
          "--- a/f\n+++ b/f\n@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-y\n");
}

static void a_name_cannot_pose_as_lines(void **state)
{
    (void)state;
    check("f\n+forged", NULL, "a\n", "--- /dev/null\n+++ \"b/f\\n+forged\"\n@@ -0,0 +1 @@\n+a\n");
}

static char *random_lines(GRand *random, int count, int kinds)
{
    GString *text = g_string_new(NULL);
    while (count-- > 0)
        g_string_append_printf(text, "%c\n", 'a' + g_rand_int_range(random, 0, kinds));
    return g_string_free(text, FALSE);
}

static size_t naive_edit_count(const char *before, const char *after)
{
    size_t old_count = strlen(before) / 2;
    size_t new_count = strlen(after) / 2;
    size_t common[MAX_LINES + 1][MAX_LINES + 1] = {0};
    for (size_t i = 0; i < old_count; i++)
        for (size_t j = 0; j < new_count; j++)
            common[i + 1][j + 1] = before[2 * i] == after[2 * j]
                                       ? common[i][j] + 1
                                       : MAX(common[i][j + 1], common[i + 1][j]);
    return old_count + new_count - 2 * common[old_count][new_count];
}

static size_t edit_count(const char *diff)
{
    size_t count = 0;
    for (const char *at = strstr(diff, "@@"); at && (at = strchr(at, '\n')); at++)
        count += at[1] == '+' || at[1] == '-';
    return count;
}

static void is_the_shortest(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        int kinds = 1 + round % 6;
        g_autofree char *before = random_lines(random, round % MAX_LINES, kinds);
        g_autofree char *after = random_lines(random, round / 7 % MAX_LINES, kinds);
        g_autofree char *diff = diff_of("f", before, after);
        assert_int_equal(edit_count(diff), naive_edit_count(before, after));
    }
}

// The shortest diff of these takes 10^11 steps.
static void gives_up_and_cuts_on_a_million_unrelated_lines(void **state)
{
    (void)state;
    enum { LINES = 1000 * 1000, LIMIT = 1000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GBytes) before = g_bytes_new_take(random_lines(random, LINES, 2), 2 * LINES);
    g_autoptr(GBytes) after = g_bytes_new_take(random_lines(random, LINES, 2), 2 * LINES);
    g_autoptr(GString) out = g_string_new(NULL);
    assert_false(unified_diff(out, "f", before, after, LIMIT));
    assert_int_equal(out->len, LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_the_usual_form),
        cmocka_unit_test(a_name_cannot_pose_as_lines),
        cmocka_unit_test(is_the_shortest),
        cmocka_unit_test(gives_up_and_cuts_on_a_million_unrelated_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
