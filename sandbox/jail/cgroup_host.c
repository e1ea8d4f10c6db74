#include "sandbox/jail/cgroup_host.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "common/io.h"
#include "common/scope.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

enum { FOLDER = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static int open_tree_of_type(const char *path, long magic)
{
    auto_fd fd = open(path, FOLDER);
    struct statfs filesystem;
    return fd >= 0 && fstatfs(fd, &filesystem) == 0 && filesystem.f_type == magic ? take_fd(&fd)
                                                                                  : -1;
}

// Our own cgroup, relative to the top of a tree. CONTROLLER is "" for the v2 tree.
static char *own_cgroup(const char *controller)
{
    g_autofree char *text = read_setting(AT_FDCWD, "/proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && g_str_equal(fields[1], controller) &&
            !strstr(fields[2], "/.."))
            return g_strconcat(".", fields[2], NULL);
    }
    return g_strdup(".");
}

static bool delegates_our_controllers(int fd)
{
    g_autofree char *text = read_setting(fd, "cgroup.subtree_control");
    return text && strstr(text, "memory") && strstr(text, "pids");
}

// A v2 cgroup that holds processes cannot have limited children, so this is the nearest one above
// us that can. The limits above that one still apply to the jail.
static int open_v2_parent(int top_fd, struct error *err)
{
    g_autofree char *path = own_cgroup("");
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        auto_fd fd = openat(top_fd, path, FOLDER);
        if (fd >= 0 && delegates_our_controllers(fd))
            return take_fd(&fd);
    }
    if (delegates_our_controllers(top_fd) ||
        write_setting(top_fd, "cgroup.subtree_control", "+memory +pids"))
        return openat(top_fd, ".", FOLDER);
    error_set(err, errno, "cannot enable the memory and pids controllers in " CGROUP_ROOT);
    return -1;
}

static int open_v1_parent(const char *controller, struct error *err)
{
    g_autofree char *mount_point = g_build_filename(CGROUP_ROOT, controller, NULL);
    auto_fd top_fd = open_tree_of_type(mount_point, CGROUP_SUPER_MAGIC);
    if (top_fd < 0) {
        error_set(err, 0, "cannot limit the jail: no %s cgroup is mounted at %s", controller,
                  mount_point);
        error_set_remedy(err, "mount cgroup2 on " CGROUP_ROOT);
        return -1;
    }
    // In a container the mount may already start at our own cgroup.
    g_autofree char *path = own_cgroup(controller);
    int fd = openat(top_fd, path, FOLDER);
    return fd >= 0 ? fd : take_fd(&top_fd);
}

// The v2 tree exists even where the host has not mounted it. This mount is attached nowhere.
static int mount_v2_tree(struct error *err)
{
    auto_fd context = (int)syscall(SYS_fsopen, "cgroup2", FSOPEN_CLOEXEC);
    auto_fd mount = -1;
    if (context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    int fd = mount < 0 ? -1 : openat(mount, ".", FOLDER);
    if (fd < 0)
        error_set(err, errno, "cannot mount the cgroup v2 tree");
    return fd;
}

bool cgroup_find_parents(struct cgroup *cgroup, struct error *err)
{
    int *parent = cgroup->parent_fd;
    auto_fd top_fd = open_tree_of_type(CGROUP_ROOT, CGROUP2_SUPER_MAGIC);
    if (top_fd >= 0) {
        cgroup->layout = "v2";
        cgroup->tree_count = 1;
        parent[CGROUP_V2] = open_v2_parent(top_fd, err);
        return parent[CGROUP_V2] >= 0;
    }

    cgroup->tree_count = CGROUP_TREES;
    if ((parent[CGROUP_V1_MEMORY] = open_v1_parent("memory", err)) < 0 ||
        (parent[CGROUP_V1_PIDS] = open_v1_parent("pids", err)) < 0)
        return false;
    parent[CGROUP_V2] = open_tree_of_type(CGROUP_ROOT "/unified", CGROUP2_SUPER_MAGIC);
    cgroup->layout = parent[CGROUP_V2] >= 0 ? "hybrid" : "v1";
    if (parent[CGROUP_V2] < 0)
        parent[CGROUP_V2] = mount_v2_tree(err);
    return parent[CGROUP_V2] >= 0;
}
