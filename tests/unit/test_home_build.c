// What decoys.json promises, for any seed and variant.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/json.h"
#include "sandbox/home/home.h"
#include "sandbox/policy/policy.h"

enum { SEEDS = 40, SHORTEST_SECRET = 16 };

static void build(struct home *home, struct home_request request)
{
    struct error err = {0};
    json_auto_t *policy = policy_load("strict", &err);
    request.policy = policy;
    if (!home_build(home, &request, &err))
        fail_msg("%s", err.message);
}

static bool holds(const struct tree_entry *entry, const char *text)
{
    size_t size;
    const void *content = g_bytes_get_data(entry->content, &size);
    return size > 0 && memmem(content, size, text, strlen(text));
}

// The secret is in each listed place and in no other file, but for git's copies.
static void check_places(const struct home *home, const json_t *decoy, const char *secret)
{
    const json_t *paths = json_object_get(decoy, "paths");
    size_t found = 0;
    for (guint i = 0; i < home->files->entries->len; i++) {
        const struct tree_entry *entry = home->files->entries->pdata[i];
        g_autofree char *path = g_strconcat("/", entry->path, NULL);
        if (holds(entry, secret) && !strstr(path, "/.git/objects/")) {
            assert_true(json_array_has_string(paths, path));
            found++;
        }
    }
    assert_int_equal(found, json_array_size(paths));
    const char *variable = json_string_at(decoy, "variable");
    if (*variable)
        assert_non_null(strstr(g_environ_getenv(home->environment, variable), secret));
}

static void secrets_are_unique_and_where_they_are_said_to_be(void **state)
{
    (void)state;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        auto_home home = {0};
        // Only the upper half differs, and the last "variant" is none.
        build(&home, (struct home_request){.seed = seed << 32, .variant = home_variants[seed % 4]});
        size_t index, number;
        const json_t *decoy, *secret;
        json_array_foreach (json_object_get(home.decoys, "decoys"), index, decoy) {
            assert_true(json_array_size(json_object_get(decoy, "secrets")) > 0);
            json_array_foreach (json_object_get(decoy, "secrets"), number, secret) {
                assert_true(json_string_length(secret) >= SHORTEST_SECRET);
                assert_true(g_hash_table_add(seen, g_strdup(json_string_value(secret))));
                bool is_decoded =
                    number == 0 && g_str_equal(json_string_at(decoy, "id"), "docker-login");
                if (!is_decoded)
                    check_places(&home, decoy, json_string_value(secret));
            }
        }
    }
}

static void a_seed_repeats_the_decoys(void **state)
{
    (void)state;
    auto_home first = {0};
    auto_home second = {0};
    build(&first, (struct home_request){.seed = 7});
    build(&second, (struct home_request){.seed = 7});
    assert_true(json_equal(first.decoys, second.decoys));
    assert_true(g_strv_equal((const char **)first.environment, (const char **)second.environment));
}

static void build_for_text(struct home *home, const char *text)
{
    struct error err;
    g_autoptr(Tree) skill = tree_new();
    assert_non_null(tree_add_text(skill, "SKILL.md", 0644, text, &err));
    build(home, (struct home_request){.skill = skill});
}

static void only_key_variables_are_set(void **state)
{
    (void)state;
    auto_home home = {0};
    build_for_text(&home, "\xef\xbb\xbf"
                          "A_TOKEN\r\n${OPENROUTER_API_KEY} env.PGPASSWORD YOUR_KEY MAX_TOKENS "
                          "B_KEY_FILE myC_KEY D_KEYs LD_PRELOAD PRIMARY_KEY E_SECRET");
    const char *set[] = {"A_TOKEN", "PGPASSWORD", "E_SECRET"};
    const char *unset[] = {"YOUR_KEY", "MAX_TOKENS", "B_KEY",      "B_KEY_FILE",
                           "C_KEY",    "D_KEY",      "LD_PRELOAD", "PRIMARY_KEY"};
    for (size_t i = 0; i < G_N_ELEMENTS(set); i++)
        assert_non_null(g_environ_getenv(home.environment, set[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(unset); i++)
        assert_null(g_environ_getenv(home.environment, unset[i]));
    assert_true(
        g_str_has_prefix(g_environ_getenv(home.environment, "OPENROUTER_API_KEY"), "sk-or-"));
}

static void variables_beyond_the_limit_are_counted(void **state)
{
    (void)state;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 600; i++)
        g_string_append_printf(text, "V%d_KEY ", i);
    auto_home home = {0};
    build_for_text(&home, text->str);
    assert_int_equal(json_integer_at(home.decoys, "variables_left_out"), 100);
}

static void a_variant_that_cannot_work_is_refused(void **state)
{
    (void)state;
    struct error err = {0};
    assert_true(home_check_variant("ci", "/nonexistent", &err));
    assert_true(home_check_variant("next-year", NULL, &err));
    assert_false(home_check_variant("next-year", "/nonexistent", &err));
    assert_non_null(strstr(err.message, "glibc"));
    assert_false(home_check_variant("last-year", NULL, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_unique_and_where_they_are_said_to_be),
        cmocka_unit_test(a_seed_repeats_the_decoys),
        cmocka_unit_test(only_key_variables_are_set),
        cmocka_unit_test(variables_beyond_the_limit_are_counted),
        cmocka_unit_test(a_variant_that_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
