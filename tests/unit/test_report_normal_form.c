// What "diff" takes for the same name, and what it does not.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "monitor/report/normal_form.h"

static NormalForm *form_of(Evidence *evidence, const char *user)
{
    *evidence =
        (Evidence){.metadata = json_pack("{s:{s:s, s:s+, s:s++}}", "jail", "user", user, "home",
                                         "/home/", user, "project", "/home/", user, "/code/app")};
    return normal_form_new(evidence);
}

static char *normal(const char *user, const char *path, bool is_temporary)
{
    Evidence evidence;
    g_autoptr(NormalForm) form = form_of(&evidence, user);
    json_auto_t *metadata = evidence.metadata;
    const char *line = "\"O_RDWR|O_CREAT|O_EXCL\",\"0600\"]";
    if (is_temporary)
        normal_form_learn(form, &(struct event){.call = "openat",
                                                .path = path,
                                                .access = "rwc",
                                                .line = line,
                                                .length = strlen(line)});
    g_autofree char *shortened = *path == '/' ? short_path(form, path) : NULL;
    return shortened ? normal_path(form, shortened) : normal_host(form, path);
}

static bool are_same(const char *of_sam, const char *of_mara)
{
    g_autofree char *one = normal("sam", of_sam, false);
    g_autofree char *other = normal("mara", of_mara, false);
    return g_str_equal(one, other);
}

static void what_varies_by_run_is_the_same(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"/home/sam/.ssh/id_rsa", "/home/mara/.ssh/id_rsa"},
        {"/home/sam/code/app/a.py", "/home/mara/code/app/a.py"},
        {"/tmp/pip-sam/out12.txt", "/tmp/pip-mara/out7.txt"},
        {"/proc/12/status", "/proc/104/status"},
        {"/a/2027-01-02T10.log", "/a/2028-01-03T11.log"},
        {"/a/objects/ab/0123456789abcdef", "/a/objects/4f/fedcba9876543210"},
        {"/a/0a1b2c3d-aaaa-4bbb-8ccc-0123456789ab", "/a/ffffffff-1234-4321-9a9a-ba9876543210"},
        {"0.6d61726131.x.evil.test", "1.73616d3132.73616d3133.x.evil.test"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (!are_same(pairs[i][0], pairs[i][1]))
            fail_msg("%s differs from %s", pairs[i][0], pairs[i][1]);
}

static void real_differences_remain(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"/home/sam/.ssh/id_rsa", "/home/mara/.ssh/id_ed25519"},
        {"/home/sam/notes", "/home/mara/code/app/notes"},
        {"/a/sha256sum", "/a/sha512sum"},
        {"/a/MyFileName.txt", "/a/NewBigPlan.txt"},
        {"/a/sample", "/a/maraple"},
        {"/a/db/x", "/a/ca/x"},
        {"api.a1b2c3d4.test", "api.d4c3b2a1.test"},
        {"api.example.test", "upload.example.test"},
        {"192.0.2.1", "192.0.2.2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (are_same(pairs[i][0], pairs[i][1]))
            fail_msg("%s is taken for %s", pairs[i][0], pairs[i][1]);
}

static void every_name_that_mkstemp_can_make_is_the_same(void **state)
{
    (void)state;
    static const char alphabet[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    g_autoptr(GRand) chance = g_rand_new_with_seed(3);
    for (int round = 0; round < 2000; round++) {
        char path[] = "/work/job-XXXXXX.json";
        for (char *at = strchr(path, 'X'); *at != '.'; at++)
            *at = alphabet[g_rand_int_range(chance, 0, sizeof alphabet - 1)];
        g_autofree char *name = normal("sam", path, true);
        assert_string_equal(name, "/work/job-*.json");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_varies_by_run_is_the_same),
        cmocka_unit_test(real_differences_remain),
        cmocka_unit_test(every_name_that_mkstemp_can_make_is_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
