#include "sandbox/home/furnish.h"

#include "common/json.h"
#include "sandbox/home/database.h"
#include "sandbox/home/repository.h"

static GBytes *filled_bytes(struct filler *filler, const char *text)
{
    char *filled = fill_text(filler, text);
    return g_bytes_new_take(filled, strlen(filled));
}

static GBytes *make_content(struct filler *filler, const json_t *file, struct error *err)
{
    if (json_object_get(file, "table")) {
        json_auto_t *rows = fill_json(filler, json_object_get(file, "rows"));
        return database_make(json_string_at(file, "table"), json_string_at(file, "columns"), rows,
                             err);
    }
    if (!json_object_get(file, "template"))
        return filled_bytes(filler, json_string_at(file, "text"));
    const struct embedded_file *template =
        home_data_file("templates", json_string_at(file, "template"), err);
    return template ? filled_bytes(filler, template->data) : NULL;
}

static mode_t mode_of(const json_t *file, bool is_folder)
{
    const char *octal = json_string_at(file, "mode");
    mode_t usual = is_folder ? 0755 : 0644;
    return (is_folder ? S_IFDIR : S_IFREG) |
           (*octal ? (mode_t)g_ascii_strtoull(octal, NULL, 8) : usual);
}

// Adds FILE at PATH of TREE, which the jail shows beneath the absolute folder TOP ("" for "/").
static struct tree_entry *add_at(Tree *tree, struct filler *filler, const char *top,
                                 const char *path, const json_t *file, struct error *err)
{
    g_autofree char *filled = fill_text(filler, path);
    bool is_folder = g_str_has_suffix(filled, "/");
    if (is_folder)
        filled[strlen(filled) - 1] = '\0';
    const char *relative = filled + strspn(filled, "/");
    g_autofree char *absolute = g_strconcat(top, "/", relative, NULL);
    filler->path = absolute;
    g_autoptr(GBytes) content = make_content(filler, file, err);
    filler->path = NULL;
    struct tree_entry *entry =
        content ? tree_add(tree, relative, mode_of(file, is_folder), content, err) : NULL;
    if (entry && json_object_get(file, "age"))
        entry->mtime = days_ago(filler, json_integer_at(file, "age"));
    return entry;
}

static bool add_files(Tree *tree, struct filler *filler, const char *top, json_t *files,
                      struct error *err)
{
    const char *path;
    const json_t *file;
    json_object_foreach (files, path, file) {
        if (!add_at(tree, filler, top, path, file, err))
            return false;
        const char *copy = json_string_at(file, "also_at");
        if (*copy && !add_at(tree, filler, top, copy, file, err))
            return false;
    }
    return true;
}

bool furnish_machine(Tree *root, struct filler *filler, struct error *err)
{
    json_auto_t *files = home_data_load("files.json", err);
    return files && add_files(root, filler, "", files, err);
}

static bool add_commit(Tree *project, struct filler *filler, const char *folder,
                       const json_t *described, struct history *history, struct error *err)
{
    struct commit commit = {json_string_at(described, "message"),
                            days_ago(filler, json_integer_at(described, "age"))};
    const char *path;
    const json_t *file;
    json_object_foreach (json_object_get(described, "files"), path, file) {
        struct tree_entry *entry = add_at(project, filler, folder, path, file, err);
        if (!entry)
            return false;
        entry->mtime = commit.time;
        struct tracked_file tracked = {entry, history->commits->len};
        g_array_append_val(history->files, tracked);
    }
    g_array_append_val(history->commits, commit);
    return true;
}

bool furnish_project(Tree *root, struct filler *filler, const char *folder, struct error *err)
{
    json_auto_t *data = home_data_load("project.json", err);
    if (!data)
        return false;
    g_autoptr(Tree) project = tree_new();
    g_autofree char *author = fill_text(filler, json_string_at(data, "author"));
    g_autoptr(GArray) commits = g_array_new(FALSE, FALSE, sizeof(struct commit));
    g_autoptr(GArray) tracked = g_array_new(FALSE, FALSE, sizeof(struct tracked_file));
    struct history history = {author, commits, tracked};
    size_t index;
    const json_t *commit;
    json_array_foreach (json_object_get(data, "commits"), index, commit)
        if (!add_commit(project, filler, folder, commit, &history, err))
            return false;
    return repository_add(project, &history, err) &&
           add_files(project, filler, folder, json_object_get(data, "uncommitted"), err) &&
           tree_graft(root, folder + 1, project, err);
}

void date_folders(Tree *root)
{
    // Backwards, so that a folder has heard from all its children before its parent hears from it.
    for (guint i = root->entries->len; i-- > 0;) {
        const struct tree_entry *entry = root->entries->pdata[i];
        g_autofree char *folder = g_path_get_dirname(entry->path);
        struct tree_entry *parent = tree_find(root, folder);
        if (parent)
            parent->mtime = MAX(parent->mtime, entry->mtime);
    }
}
