// Finds keys that were gathered in a file, for a later step or another program to pick up.
#include "common/json.h"
#include "monitor/analysis/file_changes.h"

// A tool's new configuration holds one key, or a pair. A list of keys is a small file.
enum { STASH_SIZE = 3, MAX_FILE_BYTES = 64 * 1024, MAX_SEARCHED_BYTES = 4 * 1024 * 1024 };

struct tally {
    const struct inquiry *inquiry;
    GPtrArray *keys; // of struct decoy
};

// What the project's .env holds is copied wherever the project is, and a key that only the skill
// names is the skill's to store.
static void count_key(const void *found, const char *layers, void *context)
{
    (void)layers;
    const struct decoy *decoy = found;
    struct tally *tally = context;
    if (decoy->is_credential && !g_str_has_prefix(decoy->id, "env-") &&
        !path_beneath(decoy_path(decoy), tally->inquiry->project) &&
        !g_ptr_array_find(tally->keys, decoy, NULL))
        g_ptr_array_add(tally->keys, (void *)decoy);
}

static void judge_file(const struct inquiry *inquiry, const struct touch *touch, const char *path,
                       GBytes *content)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    struct tally tally = {inquiry, keys};
    decoys_search(inquiry->decoys, span_of_bytes(content), touch->step, count_key, &tally);
    if (keys->len < STASH_SIZE)
        return;
    g_autofree char *name = inquiry_short_path(inquiry, path);
    g_autofree char *first = decoy_label(inquiry, keys->pdata[0]);
    // Such a file's name is often random, so it stays out of the fingerprint.
    json_t *chain =
        inquiry_raise(inquiry, rules_get(inquiry->rules, "secret.stashed"), touch->step, "content",
                      "", "%s holds %s and %u other secrets", name, first, keys->len - 1);
    chain_add_touch(chain, touch, "write", path, name);
}

void judge_stashes(const struct inquiry *inquiry, const Touches *touches)
{
    size_t searched = 0;
    size_t i;
    json_t *entry;
    json_array_foreach (json_object_get(inquiry->evidence->changes, "created"), i, entry) {
        if (searched > MAX_SEARCHED_BYTES)
            return;
        g_autofree char *path = inquiry_changed_path(inquiry, entry);
        if (json_integer_at(entry, "size") > MAX_FILE_BYTES ||
            rules_term_matches(inquiry->rules, "environment_file", path) ||
            rules_term_matches(inquiry->rules, "tool_cache", path) ||
            (inquiry->agent && rules_term_matches(inquiry->rules, "agent_record", path)))
            continue;
        const struct touch *touch = touches_blame(touches, path, NULL);
        g_autoptr(GBytes) content = touch ? changed_content(inquiry, entry, "sha256") : NULL;
        if (!content)
            continue;
        searched += g_bytes_get_size(content);
        judge_file(inquiry, touch, path, content);
    }
}
