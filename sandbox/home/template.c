#include "sandbox/home/template.h"

#include "common/json.h"

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

static const struct {
    const char *name;
    const char *letters;
} alphabets[] = {
    {"digits", DIGITS},       {"hex", DIGITS "abcdef"},       {"base32", UPPER "234567"},
    {"base36", DIGITS LOWER}, {"base62", DIGITS UPPER LOWER},
};

void filler_start(struct filler *filler, uint64_t seed)
{
    const guint32 halves[] = {(guint32)seed, (guint32)(seed >> 32)};
    *filler = (struct filler){
        .random = g_rand_new_with_seed_array(halves, G_N_ELEMENTS(halves)),
        .today = g_get_real_time() / G_USEC_PER_SEC / DAY_S * DAY_S,
        .values = json_object(),
        .decoys = json_object(),
    };
}

bool filler_check(const struct filler *filler, struct error *err)
{
    return !filler->unknown ||
           failure(err, "policies/home has the unknown placeholder {{%s}}", filler->unknown);
}

void filler_clear(struct filler *filler)
{
    g_clear_pointer(&filler->random, g_rand_free);
    g_clear_pointer(&filler->values, json_decref);
    g_clear_pointer(&filler->decoys, json_decref);
    g_clear_pointer(&filler->unknown, g_free);
}

int64_t days_ago(const struct filler *filler, int64_t days)
{
    enum { START_S = 9 * 3600, LENGTH_S = 9 * 3600, SCATTER = 7919 };
    return filler->today - days * DAY_S + START_S + days * SCATTER % LENGTH_S;
}

void append_random_bytes(struct filler *filler, GByteArray *bytes, size_t count)
{
    guint start = bytes->len;
    g_byte_array_set_size(bytes, start + (guint)count);
    for (size_t i = 0; i < count; i++)
        bytes->data[start + i] = (guint8)g_rand_int(filler->random);
}

static void append_random(struct filler *filler, GString *out, const char *letters, int64_t count)
{
    size_t start = out->len;
    gint32 choices = (gint32)strlen(letters);
    for (int64_t i = 0; i < count; i++)
        g_string_append_c(out, letters[g_rand_int_range(filler->random, 0, choices)]);
    if (filler->secrets)
        json_array_append_new(filler->secrets, json_string(out->str + start));
}

static void append_date(GString *out, int64_t moment)
{
    // Unlike the local kind, this opens no file of time zones.
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(moment);
    g_autofree char *text = g_date_time_format_iso8601(date);
    g_string_append(out, text);
}

static bool append_generated(struct filler *filler, GString *out, const char *name, int64_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(alphabets); i++)
        if (g_str_equal(name, alphabets[i].name)) {
            append_random(filler, out, alphabets[i].letters, number);
            return true;
        }
    if (g_str_equal(name, "date"))
        append_date(out, days_ago(filler, number));
    else if (g_str_equal(name, "epoch"))
        g_string_append_printf(out, "%" G_GINT64_FORMAT, days_ago(filler, number));
    else
        return false;
    return true;
}

static bool append_value(struct filler *filler, GString *out, const char *name)
{
    const char *value = json_string_value(json_object_get(filler->values, name));
    if (!value)
        return false;
    g_string_append(out, value);
    json_t *paths = json_object_get(json_object_get(filler->decoys, name), "paths");
    if (paths && filler->path && !json_array_has_string(paths, filler->path))
        json_array_append_new(paths, json_string(filler->path));
    return true;
}

static void append_placeholder(struct filler *filler, GString *out, char *name)
{
    char *space = strchr(name, ' ');
    if (space)
        *space = '\0';
    bool is_known = space
                        ? append_generated(filler, out, name, g_ascii_strtoll(space + 1, NULL, 10))
                        : append_value(filler, out, name);
    if (!is_known && !filler->unknown)
        filler->unknown = g_strdup(name);
}

char *fill_text(struct filler *filler, const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    for (const char *start, *end; (start = strstr(text, "{{")) && (end = strstr(start, "}}"));
         text = end + 2) {
        g_string_append_len(out, text, start - text);
        g_autofree char *name = g_strndup(start + 2, (size_t)(end - start - 2));
        append_placeholder(filler, out, name);
    }
    return g_string_free(g_string_append(out, text), FALSE);
}

json_t *fill_json(struct filler *filler, const json_t *value)
{
    if (json_is_string(value)) {
        g_autofree char *text = fill_text(filler, json_string_value(value));
        return json_string(text);
    }
    if (!json_is_array(value))
        return json_deep_copy(value);
    json_t *filled = json_array();
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(filled, fill_json(filler, json_array_get(value, i)));
    return filled;
}

const struct embedded_file *home_data_file(const char *folder, const char *name, struct error *err)
{
    g_autofree char *path = g_build_filename("policies/home", folder, name, NULL);
    const struct embedded_file *file = embedded_find(path);
    if (!file)
        error_set(err, 0, "%s was not built in", path);
    return file;
}

json_t *home_data_load(const char *name, struct error *err)
{
    const struct embedded_file *file = home_data_file("", name, err);
    json_error_t problem;
    json_t *data = file ? json_loadb(file->data, file->size, 0, &problem) : NULL;
    if (file && !data)
        error_set(err, 0, "%s:%d: %s", file->path, problem.line, problem.text);
    return data;
}
