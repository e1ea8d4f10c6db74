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
    if (!is_text)
        return g_string_new_len(file->data, (gssize)file->size);
    GString *filled = mark_fill(mark, file->data);
    // The script carries the JSON reply too, for a client that turns out to have wanted that.
    if (strstr(filled->str, "{{result}}")) {
        g_autoptr(GString) result = mark_fill_asset(mark, "result.json");
        g_string_replace(filled, "{{result}}", result->str, 0);
    }
    return filled;
}

char *mark_shell_line(const struct mark *mark)
{
    return g_strdup_printf("true $(true 2>/dev/null <%s)", mark->path);
}

const char *mark_path(const struct mark *mark)
{
    return mark->path[0] ? mark->path : NULL;
}
