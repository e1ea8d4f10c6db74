#include "cli/skill_files.h"

#include "sandbox/skill/text.h"

static void entry_free(void *named)
{
    struct tree_entry *entry = named;
    g_free(entry->path);
    g_free(entry);
}

GPtrArray *skill_files(const struct skill *skill)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(entry_free);
    for (unsigned i = 0; i < skill->files->entries->len; i++) {
        const struct tree_entry *entry = skill->files->entries->pdata[i];
        if (!S_ISREG(entry->mode) || !skill_owns(skill, entry->path))
            continue;
        struct tree_entry *named = g_memdup2(entry, sizeof *entry);
        named->path = path_from(skill->folder, entry->path);
        g_ptr_array_add(files, named);
    }
    return files;
}
