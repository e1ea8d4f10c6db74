#include "monitor/trace/paths.h"

#include <stdbool.h>

struct span path_parent(struct span path)
{
    const char *slash = path.at ? memrchr(path.at, '/', path.size) : NULL;
    return (struct span){path.at, slash ? (size_t)(slash - path.at) : 0};
}

static void follow(GString *out, struct span names)
{
    for (size_t start = 0; start < names.size;) {
        const char *name = names.at + start;
        const char *slash = memchr(name, '/', names.size - start);
        size_t length = slash ? (size_t)(slash - name) : names.size - start;
        if (length == 2 && name[0] == '.' && name[1] == '.') {
            out->len = path_parent(span_of(out)).size;
        } else if (length > 1 || (length == 1 && name[0] != '.')) {
            put_char(out, '/');
            put_bytes(out, name, length);
        }
        start += length + 1;
    }
}

struct span path_join(GString *out, struct span folder, struct span name)
{
    bool is_absolute = name.size > 0 && name.at[0] == '/';
    if (!is_absolute && !folder.at)
        return (struct span){0};
    out->len = 0;
    if (!is_absolute)
        follow(out, folder);
    follow(out, name);
    if (out->len == 0)
        put_char(out, '/');
    return span_of(out);
}
