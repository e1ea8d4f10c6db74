// No path of a tree leads outside it, and a tree survives its journey between processes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/scope.h"
#include "common/tree.h"

static void paths_that_are_not_plain_are_refused(void **state)
{
    (void)state;
    g_autofree char *too_long = g_strnfill(256, 'a');
    const char *const paths[] = {"", ".", "..", "/a", "a/", "a//b", "a/../b", "a/./b", too_long};
    g_autoptr(Tree) tree = tree_new();
    struct error err;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_null(tree_add_text(tree, paths[i], 0644, "", &err));
    assert_int_equal(tree->entries->len, 0);
    assert_non_null(tree_add_text(tree, ".../..a", 0644, "", &err));
}

static void nothing_goes_through_a_link_or_replaces_one(void **state)
{
    (void)state;
    g_autoptr(Tree) tree = tree_new();
    g_autoptr(GBytes) target = g_bytes_new_static("/etc", 4);
    struct error err;
    assert_non_null(tree_add(tree, "a/link", S_IFLNK | 0777, target, &err));
    assert_null(tree_add_text(tree, "a/link/b/passwd", 0644, "", &err));
    assert_null(tree_add(tree, "a/link", S_IFDIR | 0755, NULL, &err));
    assert_null(tree_add(tree, "device", S_IFCHR | 0666, NULL, &err));
    assert_int_equal(tree_add_text(tree, "tool", 04755, "", &err)->mode, S_IFREG | 0755);
}

static Tree *random_tree(GRand *random)
{
    static const mode_t types[] = {S_IFREG, S_IFDIR, S_IFLNK};
    Tree *tree = tree_new();
    for (int count = g_rand_int_range(random, 0, 30); count > 0; count--) {
        char path[] = "a/a/a/a";
        for (size_t i = 0; i < sizeof path; i += 2)
            path[i] = (char)g_rand_int_range(random, 'a', 'd');
        path[2 * g_rand_int_range(random, 0, 4) + 1] = '\0';
        g_autoptr(GBytes) content = g_bytes_new(path, (size_t)g_rand_int_range(random, 0, 8));
        struct error conflict;
        struct tree_entry *entry =
            tree_add(tree, path, types[g_rand_int_range(random, 0, 3)] | 0640, content, &conflict);
        if (entry)
            entry->mtime = g_rand_int(random);
    }
    return tree;
}

static void a_packed_tree_comes_back_the_same_with_parents_first(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 500; round++) {
        struct error err;
        g_autoptr(Tree) sent = random_tree(random);
        auto_fd fd = tree_to_fd(sent, &err);
        g_autoptr(Tree) received = tree_from_fd(fd, &err);
        assert_non_null(received);
        assert_int_equal(received->entries->len, sent->entries->len);
        for (guint i = 0; i < sent->entries->len; i++) {
            const struct tree_entry *before = sent->entries->pdata[i];
            const struct tree_entry *after = received->entries->pdata[i];
            assert_string_equal(after->path, before->path);
            assert_int_equal(after->mode, before->mode);
            assert_int_equal(after->mtime, before->mtime);
            assert_true(g_bytes_equal(after->content, before->content));

            g_autofree char *folder = g_path_get_dirname(after->path);
            const struct tree_entry *parent = tree_find(received, folder);
            guint place = G_MAXUINT;
            g_ptr_array_find(received->entries, parent, &place);
            assert_true(g_str_equal(folder, ".") || (place < i && S_ISDIR(parent->mode)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_that_are_not_plain_are_refused),
        cmocka_unit_test(nothing_goes_through_a_link_or_replaces_one),
        cmocka_unit_test(a_packed_tree_comes_back_the_same_with_parents_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
