#include "cli/jail_tools.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/io.h"
#include "common/json.h"
#include "common/scope.h"

// In the order of their packages, which is that of dpkg's list, so that one pass finds them all.
static const struct {
    const char *program;
    const char *package;
} tools[] = {
    {"bash", "bash"}, {"curl", "curl"},   {"esbuild", "esbuild"}, {"git", "git"},
    {"jq", "jq"},     {"node", "nodejs"}, {"python3", "python3"},
};

// NULL when it cannot be read. Mapping it costs less than a copy, and dpkg never writes in place.
static GMappedFile *map_system_file(int root_fd, const char *path)
{
    auto_fd fd = open_beneath(root_fd, path, O_RDONLY | O_NONBLOCK);
    return fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
}

struct text {
    const char *start;
    size_t length;
};

static struct text text_of(GMappedFile *file)
{
    size_t length = file ? g_mapped_file_get_length(file) : 0;
    return (struct text){length ? g_mapped_file_get_contents(file) : "", length};
}

// Drops all up to the end of MARK, if it is there.
static bool skip_past(struct text *text, const char *mark)
{
    const char *found = memmem(text->start, text->length, mark, strlen(mark));
    if (!found)
        return false;
    size_t skipped = (size_t)(found - text->start) + strlen(mark);
    *text = (struct text){text->start + skipped, text->length - skipped};
    return true;
}

static struct text cut_at(struct text text, const char *mark)
{
    const char *found = memmem(text.start, text.length, mark, strlen(mark));
    return (struct text){text.start, found ? (size_t)(found - text.start) : text.length};
}

static json_t *value_after(struct text text, const char *key, const char *end)
{
    if (!skip_past(&text, key))
        return json_null();
    text = cut_at(text, end);
    return json_of_bytes(text.start, text.length);
}

static json_t *package_version(struct text *packages, const char *package)
{
    g_autofree char *heading = g_strdup_printf("\nPackage: %s\n", package);
    if (!skip_past(packages, heading))
        return json_null();
    struct text entry = cut_at(*packages, "\n\n");
    return skip_past(&entry, " ok installed") ? value_after(entry, "\nVersion: ", "\n")
                                              : json_null();
}

// A link counts wherever it leads, since that is decided inside the jail.
static bool is_present(int root_fd, const char *path)
{
    struct stat status;
    return fstatat(root_fd, path + 1, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static json_t *describe_tool(int root_fd, const char *program, const char *package,
                             struct text *packages)
{
    // The jail's PATH has this folder first.
    g_autofree char *local = g_strconcat("/usr/local/bin/", program, NULL);
    if (is_present(root_fd, local))
        return json_pack("{s:s, s:n}", "path", local, "version");
    g_autofree char *packaged = g_strconcat("/usr/bin/", program, NULL);
    if (!is_present(root_fd, packaged))
        return json_null();
    return json_pack("{s:s, s:o}", "path", packaged, "version", package_version(packages, package));
}

json_t *jail_tools_describe(const char *rootfs)
{
    auto_fd root_fd = open(rootfs ? rootfs : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GMappedFile) release = map_system_file(root_fd, "usr/lib/os-release");
    g_autoptr(GMappedFile) status = map_system_file(root_fd, "var/lib/dpkg/status");
    struct text packages = text_of(status);
    json_t *found = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        json_object_set_new(found, tools[i].program,
                            describe_tool(root_fd, tools[i].program, tools[i].package, &packages));
    return json_pack("{s:o, s:o}", "name", value_after(text_of(release), "PRETTY_NAME=\"", "\""),
                     "tools", found);
}
