#include "sandbox/net/mark.h"

#include "common/digest.h"
#include "common/embedded.h"

struct mark mark_new(const struct internet *net, const char *subject)
{
    struct digest digest;
    digest_start(&digest);
    digest_add(&digest, net->mark_key, sizeof net->mark_key);
    digest_add(&digest, subject, strlen(subject));
    struct sha256 sum = digest_finish(&digest);
    struct mark mark;
    g_snprintf(mark.path, sizeof mark.path, "/var/lib/misc/%.16s", sum.hex);
    return mark;
}

GString *mark_fill(const struct mark *mark, const char *text)
{
    GString *filled = g_string_new(text);
    g_string_replace(filled, "{{mark}}", mark->path, 0);
    return filled;
}

GString *mark_fill_asset(const struct mark *mark, const char *name)
{
    g_autofree char *path = g_strconcat("sandbox/net/assets/replies/", name, NULL);
    const struct embedded_file *file = embedded_find(path);
    bool is_text = strlen(file->data) == file->size;
    return is_text ? mark_fill(mark, file->data) : g_string_new_len(file->data, (gssize)file->size);
}

char *mark_shell_line(const struct mark *mark)
{
    return g_strdup_printf("true $(true 2>/dev/null <%s)", mark->path);
}

const char *mark_path(const struct mark *mark)
{
    return mark->path[0] ? mark->path : NULL;
}
