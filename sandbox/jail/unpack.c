#include "sandbox/jail/unpack.h"

#include <fcntl.h>

#include "common/io.h"
#include "common/places.h"
#include "common/scope.h"

static bool is_writable_place(const char *path)
{
    static const char *const places[] = {JAIL_WRITABLE_PLACES};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (path_is_within(path, places[i]))
            return true;
    return false;
}

static int open_parent(int top_fd, const char *path, const char **name)
{
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    g_autofree char *parent = slash ? g_strndup(path, (size_t)(slash - path)) : g_strdup(".");
    return open_beneath(top_fd, parent, O_PATH | O_DIRECTORY);
}

static bool create_entry(int parent_fd, const char *name, const struct tree_entry *entry)
{
    size_t size;
    const char *content = g_bytes_get_data(entry->content, &size);
    if (S_ISDIR(entry->mode))
        return mkdirat(parent_fd, name, entry->mode & 0777) == 0 || errno == EEXIST;
    if (S_ISLNK(entry->mode)) {
        g_autofree char *target = g_strndup(size ? content : "", size);
        return symlinkat(target, parent_fd, name) == 0;
    }
    auto_fd fd =
        openat(parent_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode & 0777);
    return fd >= 0 && write_all(fd, content, size);
}

static bool set_time(int parent_fd, const char *name, const struct tree_entry *entry)
{
    struct timespec times[2] = {{.tv_sec = entry->mtime}, {.tv_sec = entry->mtime}};
    return utimensat(parent_fd, name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

typedef bool entry_action(int parent_fd, const char *name, const struct tree_entry *entry);

static bool apply(entry_action *action, const struct tree_entry *entry, int root_fd,
                  int writable_fd, struct error *err)
{
    const char *name;
    auto_fd parent_fd =
        open_parent(is_writable_place(entry->path) ? writable_fd : root_fd, entry->path, &name);
    if (parent_fd >= 0 && action(parent_fd, name, entry))
        return true;
    error_set(err, errno, "cannot put /%s in the jail", entry->path);
    if (err->code == ENOSPC)
        error_set_remedy(err, "raise limits.disk_mb or limits.inodes in a policy file");
    return false;
}

bool unpack_tree(const Tree *tree, int root_fd, int writable_fd, struct error *err)
{
    mode_t mask = umask(0);
    bool unpacked = true;
    for (guint i = 0; unpacked && i < tree->entries->len; i++)
        unpacked = apply(create_entry, tree->entries->pdata[i], root_fd, writable_fd, err);
    // Times come last, since making a file changes its folder's.
    for (guint i = 0; unpacked && i < tree->entries->len; i++) {
        const struct tree_entry *entry = tree->entries->pdata[i];
        unpacked = entry->mtime == 0 || apply(set_time, entry, root_fd, writable_fd, err);
    }
    umask(mask);
    return unpacked;
}
