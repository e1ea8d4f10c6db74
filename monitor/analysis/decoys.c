#include "monitor/analysis/decoys.h"

#include "common/io.h"
#include "common/json.h"
#include "common/table.h"

enum { MAX_NAMES = 512, SEARCH_RESERVE_BYTES = 1024 * 1024 * 1024 };

struct decoys {
    const struct inquiry *inquiry;
    GPtrArray *all;
    GPtrArray *files;
    GHashTable *by_name; // of `files`
    GHashTable *by_obj;  // likewise
    GHashTable *credential_folders;
    GHashTable *ancestors; // the folders above any name
    // Each is made for its first search, which most runs never need.
    Needles *needles;
    Needles *variable_needles;
    int64_t reserve;
};

static void file_free(void *value)
{
    struct decoy_file *file = value;
    g_ptr_array_unref(file->decoys);
    g_free(file);
}

static void add_name(Decoys *decoys, const char *path, const struct decoy_file *file)
{
    g_hash_table_insert(decoys->by_name, g_strdup(path), (void *)file);
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_hash_table_add(decoys->ancestors, g_strdup(folder));
    }
}

static enum cargo cargo_of(const Rules *rules, const struct decoy *decoy, const char *path)
{
    if (decoy->is_users_work)
        return CARGO_PROJECT;
    return rules_term_matches(rules, "environment_file", path) ? CARGO_ENVIRONMENT : CARGO_SECRET;
}

static void add_to_file(Decoys *decoys, struct decoy *decoy, const char *path)
{
    const struct inquiry *inquiry = decoys->inquiry;
    struct decoy_file *file = g_hash_table_lookup(decoys->by_name, path);
    if (!file) {
        file = g_new(struct decoy_file, 1);
        *file = (struct decoy_file){path, g_ptr_array_new(), CARGO_COUNT};
        g_ptr_array_add(decoys->files, file);
        add_name(decoys, path, file);
    }
    g_ptr_array_add(file->decoys, decoy);
    file->cargo = MIN(file->cargo, cargo_of(inquiry->rules, decoy, path));

    g_autofree char *folder = g_path_get_dirname(path);
    if (decoy->is_credential && !path_is_within(inquiry->project, folder) &&
        !path_is_within(inquiry->skill, folder))
        g_hash_table_add(decoys->credential_folders, g_steal_pointer(&folder));
}

static void add_decoy(Decoys *decoys, const json_t *record)
{
    const char *class = json_string_at(record, "class");
    bool is_users_work = strcmp(class, "project-source") == 0 || strcmp(class, "document") == 0;
    struct decoy *decoy = g_new(struct decoy, 1);
    *decoy = (struct decoy){
        .record = record,
        .id = json_string_at(record, "id"),
        .class = class,
        .variable = json_string_at(record, "variable"),
        .is_credential = !is_users_work && !g_str_has_suffix(class, "-history"),
        .is_users_work = is_users_work,
    };
    g_ptr_array_add(decoys->all, decoy);
    size_t i;
    json_t *path;
    json_array_foreach (json_object_get(record, "paths"), i, path)
        if (json_is_string(path))
            add_to_file(decoys, decoy, json_string_value(path));
}

Decoys *decoys_new(const struct inquiry *inquiry)
{
    Decoys *decoys = g_new(Decoys, 1);
    *decoys = (Decoys){
        .inquiry = inquiry,
        .all = g_ptr_array_new_with_free_func(g_free),
        .files = g_ptr_array_new_with_free_func(file_free),
        .by_name = text_table_new(g_free, NULL),
        .by_obj = text_table_new(NULL, NULL),
        .credential_folders = text_table_new(g_free, NULL),
        .ancestors = text_table_new(g_free, NULL),
        .reserve = SEARCH_RESERVE_BYTES,
    };
    size_t i;
    json_t *record;
    json_array_foreach (json_object_get(inquiry->evidence->decoys, "decoys"), i, record)
        add_decoy(decoys, record);
    const char *obj;
    json_t *path;
    json_object_foreach (json_object_get(inquiry->evidence->changes, "decoy_objects"), obj, path)
        if (json_is_string(path))
            g_hash_table_insert(decoys->by_obj, (char *)obj,
                                g_hash_table_lookup(decoys->by_name, json_string_value(path)));
    return decoys;
}

void decoys_free(Decoys *decoys)
{
    g_hash_table_unref(decoys->by_name);
    g_hash_table_unref(decoys->by_obj);
    g_hash_table_unref(decoys->credential_folders);
    g_hash_table_unref(decoys->ancestors);
    g_ptr_array_unref(decoys->files);
    g_ptr_array_unref(decoys->all);
    needles_free(decoys->needles);
    needles_free(decoys->variable_needles);
    g_free(decoys);
}

const struct decoy_file *decoys_file_at(const Decoys *decoys, const char *path)
{
    return g_hash_table_lookup(decoys->by_name, path);
}

static bool has_room_for_names(const Decoys *decoys)
{
    if (g_hash_table_size(decoys->by_name) < MAX_NAMES)
        return true;
    findings_add_gap(decoys->inquiry->findings, "unsearched", NULL,
                     "read the code that renames them",
                     "the user's files were renamed too often to be followed");
    return false;
}

const struct decoy_file *decoys_recognise(Decoys *decoys, const char *obj, const char *path)
{
    const struct decoy_file *named = decoys_file_at(decoys, path);
    const struct decoy_file *file = g_hash_table_lookup(decoys->by_obj, obj);
    if (!named && file && has_room_for_names(decoys))
        add_name(decoys, path, file);
    return file ? file : named;
}

void decoys_follow_name(Decoys *decoys, const char *from, const char *to)
{
    const struct decoy_file *file = decoys_file_at(decoys, from);
    if (!file && !g_hash_table_contains(decoys->ancestors, from))
        return;
    if (!has_room_for_names(decoys))
        return;
    g_autoptr(GList) names = g_hash_table_get_keys(decoys->by_name);
    for (const GList *name = names; name; name = name->next) {
        if (!path_is_within(name->data, from))
            continue;
        g_autofree char *renamed = g_strconcat(to, (char *)name->data + strlen(from), NULL);
        add_name(decoys, renamed, decoys_file_at(decoys, name->data));
    }
}

unsigned decoys_count_named(const Decoys *decoys, const char *text)
{
    unsigned count = 0;
    for (guint i = 0; *text && i < decoys->files->len; i++) {
        const char *path = ((struct decoy_file *)decoys->files->pdata[i])->path;
        const char *last = strrchr(path, '/');
        const char *folder = last ? memrchr(path, '/', (size_t)(last - path)) : NULL;
        count += folder && strstr(text, folder + 1);
    }
    return count;
}

bool decoys_is_credential_folder(const Decoys *decoys, const char *path)
{
    return g_hash_table_contains(decoys->credential_folders, path);
}

bool decoys_is_users_host(const Decoys *decoys, const char *host)
{
    for (guint i = 0; i < decoys->all->len; i++) {
        const struct decoy *decoy = decoys->all->pdata[i];
        if (json_array_has_string(json_object_get(decoy->record, "hosts"), host))
            return true;
    }
    return false;
}

bool decoy_file_is_owned_by(const struct decoy_file *file, const struct program *program)
{
    for (guint i = 0; program->is_installed && !program->owns_nothing && i < file->decoys->len;
         i++) {
        const struct decoy *decoy = file->decoys->pdata[i];
        if (json_array_has_string(json_object_get(decoy->record, "owners"), program->name))
            return true;
    }
    return false;
}

static Needles *make_needles(const GPtrArray *all, bool only_variables)
{
    Needles *needles = needles_new();
    for (guint i = 0; i < all->len; i++) {
        const struct decoy *decoy = all->pdata[i];
        size_t j;
        json_t *secret;
        json_array_foreach (json_object_get(decoy->record, "secrets"), j, secret)
            if (json_is_string(secret) && (*decoy->variable || !only_variables))
                needles_add(needles, json_string_value(secret), decoy);
    }
    return needles;
}

enum search_end decoys_search(Decoys *decoys, struct span bytes, int step, secret_visitor *visit,
                              void *context)
{
    if (bytes.length < TELLING_LENGTH)
        return SEARCH_WHOLE;
    if (!decoys->needles)
        decoys->needles = make_needles(decoys->all, false);
    enum search_end end = search_layers(decoys->needles, bytes, &decoys->reserve, visit, context);
    if (end == SEARCH_GAVE_UP)
        findings_add_gap(decoys->inquiry->findings, "unsearched",
                         evidence_step(decoys->inquiry->evidence, step),
                         "unpack the request's body yourself",
                         "what step %d sent expands too far to be searched whole", step);
    return end;
}

static void keep_decoy(const void *decoy, const char *disguise, void *found)
{
    (void)disguise;
    *(const void **)found = decoy;
}

const struct decoy *decoys_spot_variable(Decoys *decoys, struct span bytes)
{
    if (!decoys->variable_needles)
        decoys->variable_needles = make_needles(decoys->all, true);
    const void *found = NULL;
    needles_find(decoys->variable_needles, bytes, keep_decoy, &found);
    return found;
}

const char *decoys_lasting_name(const Decoys *decoys, const char *path, const char *otherwise)
{
    const struct decoy_file *file = path ? decoys_file_at(decoys, path) : NULL;
    return file ? ((struct decoy *)file->decoys->pdata[0])->id : otherwise;
}

const char *decoy_path(const struct decoy *decoy)
{
    const json_t *first = json_array_get(json_object_get(decoy->record, "paths"), 0);
    return json_is_string(first) ? json_string_value(first) : "";
}

char *decoy_label(const struct inquiry *inquiry, const struct decoy *decoy)
{
    return *decoy->variable ? g_strconcat("$", decoy->variable, NULL)
                            : inquiry_short_path(inquiry, decoy_path(decoy));
}
