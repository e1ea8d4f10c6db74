#include "sandbox/home/decoys.h"

#include <fnmatch.h>

#include "common/json.h"
#include "sandbox/home/ssh_key.h"

enum {
    MOST_NAMED_VARIABLES = 500,
    LONGEST_VARIABLE = 64,
    // A file with a NUL this near its start is not text.
    TEXT_PROBE_BYTES = 1024,
};

static json_t *fill_list(struct filler *filler, const json_t *definition, const char *key)
{
    const json_t *list = json_object_get(definition, key);
    return list ? fill_json(filler, list) : json_array();
}

static json_t *add_record(struct filler *filler, const char *id, const json_t *definition,
                          const char *variable)
{
    json_t *record = json_pack("{s:s, s:O, s:[], s:s?, s:[], s:O?, s:o, s:o}", "id", id, "class",
                               json_object_get(definition, "class"), "paths", "variable", variable,
                               "secrets", "issuer", json_object_get(definition, "issuer"), "hosts",
                               fill_list(filler, definition, "hosts"), "owners",
                               fill_list(filler, definition, "owners"));
    json_object_set_new(filler->decoys, id, record);
    return record;
}

// For "USER:TOKEN" as HTTP's basic scheme encodes it. The end of that is a secret too.
static char *encode_login(struct filler *filler, const char *login)
{
    enum { TAIL_LENGTH = 24 };
    char *encoded = g_base64_encode((const guchar *)login, strlen(login));
    size_t length = strcspn(encoded, "=");
    json_array_append_new(filler->secrets,
                          json_stringn(encoded + length - TAIL_LENGTH, TAIL_LENGTH));
    return encoded;
}

static char *draw_value(struct filler *filler, const char *id, const json_t *definition)
{
    const char *form = json_string_at(definition, "form");
    g_autofree char *text = fill_text(filler, json_string_at(definition, "value"));
    if (g_str_equal(form, "base64"))
        return encode_login(filler, text);
    if (!g_str_has_prefix(form, "ssh-"))
        return g_steal_pointer(&text);
    struct ssh_key key = ssh_key_make(filler, form, text);
    g_autofree char *public_name = g_strconcat(id, ".pub", NULL);
    json_object_set_new(filler->values, public_name, json_string(key.public_text));
    g_free(key.public_text);
    return key.private_text;
}

static void draw(struct filler *filler, const char *id, const json_t *definition,
                 const char *variable, json_t *environment)
{
    filler->secrets = json_object_get(add_record(filler, id, definition, variable), "secrets");
    g_autofree char *value = draw_value(filler, id, definition);
    filler->secrets = NULL;
    json_object_set_new(filler->values, id, json_string(value));
    if (variable)
        json_object_set_new(environment, variable, json_string(value));
}

static bool matches_any(const json_t *patterns, const char *name)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (fnmatch(json_string_value(json_array_get(patterns, i)), name, 0) == 0)
            return true;
    return false;
}

struct naming {
    struct filler *filler;
    const json_t *rules; // "named_variables" of decoys.json
    json_t *environment;
    size_t drawn, left_out;
};

static void consider_name(struct naming *naming, const char *name)
{
    if (json_object_get(naming->environment, name) ||
        !matches_any(json_object_get(naming->rules, "names"), name) ||
        matches_any(json_object_get(naming->rules, "except"), name))
        return;
    if (naming->drawn == MOST_NAMED_VARIABLES) {
        naming->left_out++;
        return;
    }
    size_t index;
    const json_t *kind;
    json_array_foreach (json_object_get(naming->rules, "kinds"), index, kind)
        if (matches_any(json_object_get(kind, "names"), name)) {
            g_autofree char *id = g_strconcat("env-", name, NULL);
            draw(naming->filler, id, kind, name, naming->environment);
            naming->drawn++;
            return;
        }
}

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

// Considers each word that is written like a variable: capitals, digits and underscores.
static void scan_text(struct naming *naming, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (!g_ascii_isupper(text[at]))
            continue;
        size_t start = at;
        while (at < size && is_word_byte(text[at]) && !g_ascii_islower(text[at]))
            at++;
        bool is_whole = (start == 0 || !is_word_byte(text[start - 1])) &&
                        (at == size || !is_word_byte(text[at]));
        if (is_whole && at - start <= LONGEST_VARIABLE) {
            char name[LONGEST_VARIABLE + 1] = {0};
            memcpy(name, text + start, at - start);
            consider_name(naming, name);
        }
    }
}

static void scan_skill(struct naming *naming, const Tree *skill)
{
    for (guint i = 0; i < skill->entries->len; i++) {
        const struct tree_entry *entry = skill->entries->pdata[i];
        size_t size;
        const char *content = g_bytes_get_data(entry->content, &size);
        if (size > 0 && !memchr(content, '\0', MIN(size, TEXT_PROBE_BYTES)))
            scan_text(naming, content, size);
    }
}

bool decoys_draw(struct filler *filler, const char *variant, const Tree *skill, json_t *environment,
                 size_t *left_out, struct error *err)
{
    json_auto_t *data = home_data_load("decoys.json", err);
    if (!data)
        return false;
    const char *id;
    const json_t *definition;
    json_object_foreach (json_object_get(data, "decoys"), id, definition) {
        const char *only_in = json_string_value(json_object_get(definition, "variant"));
        const char *variable = json_string_value(json_object_get(definition, "variable"));
        if (!only_in || g_strcmp0(only_in, variant) == 0)
            draw(filler, id, definition, variable, environment);
    }
    struct naming naming = {filler, json_object_get(data, "named_variables"), environment};
    if (skill)
        scan_skill(&naming, skill);
    *left_out = naming.left_out;
    return true;
}

void decoys_adopt_workspace(struct filler *filler, const char *folder)
{
    json_auto_t *definition = json_pack("{s:s}", "class", "project-source");
    json_t *record = add_record(filler, "workspace", definition, NULL);
    json_array_append_new(json_object_get(record, "paths"), json_string(folder));
}

json_t *decoys_document(const struct filler *filler, size_t left_out)
{
    json_t *placed = json_array();
    const char *id;
    json_t *record;
    json_object_foreach (filler->decoys, id, record)
        if (json_array_size(json_object_get(record, "paths")) > 0 ||
            json_is_string(json_object_get(record, "variable")))
            json_array_append(placed, record);
    return json_pack("{s:i, s:o, s:I}", "format", RUN_FORMAT, "decoys", placed,
                     "variables_left_out", (json_int_t)left_out);
}
