// What a URL asks for, the paths between folders, and the patterns.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sandbox/skill/planner.h"
#include "sandbox/skill/remote.h"
#include "sandbox/skill/text.h"

static void urls_name_a_repository_or_a_file(void **state)
{
    (void)state;
    static const struct {
        const char *given, *url, *ref_path;
        int kind;
    } cases[] = {
        {"https://a.test/o/r/", "https://a.test/o/r", "", REMOTE_REPOSITORY},
        {"git@a.test:o/r.git", "git@a.test:o/r.git", "", REMOTE_REPOSITORY},
        {"https://a.test/o/r/tree/v1/s/a%20b?tab=x", "https://a.test/o/r", "v1/s/a b",
         REMOTE_REPOSITORY},
        {"https://a.test/o/r/blob/v1/s/SKILL.md", "https://a.test/o/r", "v1/s", REMOTE_REPOSITORY},
        {"https://a.test/g/o/r/-/tree/v1", "https://a.test/g/o/r", "v1", REMOTE_REPOSITORY},
        {"https://a.test/s.skill?key=1", "https://a.test/s.skill?key=1", "", REMOTE_ARCHIVE},
        {"https://a.test/s/SKILL.md", "https://a.test/s/SKILL.md", "", REMOTE_MANIFEST},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_remote remote = {0};
        struct error err;
        assert_true(is_url(cases[i].given) && remote_parse(&remote, cases[i].given, &err));
        assert_string_equal(remote.url, cases[i].url);
        assert_string_equal(remote.ref_path, cases[i].ref_path);
        assert_int_equal(remote.kind, cases[i].kind);
    }
}

static char *random_path(GRand *chance)
{
    static const char *const names[] = {"/a", "/ab", "/b"};
    GString *path = g_string_new("/top");
    for (int left = g_rand_int_range(chance, 0, 4); left > 0; left--)
        g_string_append(path, names[g_rand_int_range(chance, 0, G_N_ELEMENTS(names))]);
    return g_string_free(path, FALSE);
}

static void a_relative_path_leads_back(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < 1000; round++) {
        g_autofree char *folder = random_path(chance);
        g_autofree char *path = random_path(chance);
        g_autofree char *route = path_from(folder, path);
        g_autofree char *reached = g_canonicalize_filename(route, folder);
        assert_string_equal(reached, path);
    }
}

extern const char *const first_pattern[] __asm__("__start_skill_patterns");
extern const char *const past_last_pattern[] __asm__("__stop_skill_patterns");

static void every_pattern_compiles(void **state)
{
    (void)state;
    // Using the planner links all its parts, and so their patterns.
    auto_planner planner = {0};
    size_t count = 0;
    for (const char *const *source = first_pattern; source != past_last_pattern; source++, count++)
        g_regex_unref(compile_constant_pattern(*source));
    assert_in_range(count, 100, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_name_a_repository_or_a_file),
        cmocka_unit_test(a_relative_path_leads_back),
        cmocka_unit_test(every_pattern_compiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
