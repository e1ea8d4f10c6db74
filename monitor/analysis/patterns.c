#include "monitor/analysis/patterns.h"

#include "common/json.h"

json_t *data_file_load(const struct embedded_file *file, struct error *err)
{
    json_error_t syntax;
    json_t *document = json_loadb(file->data, file->size, JSON_REJECT_DUPLICATES, &syntax);
    if (!document)
        error_set(err, 0, "%s:%d: %s", file->path, syntax.line, syntax.text);
    return document;
}

GRegex *pattern_compile(const json_t *source, struct error *err)
{
    g_autoptr(GString) text = g_string_new(json_string_value(source));
    for (size_t i = 0; i < json_array_size(source); i++)
        g_string_append_printf(text, "%s(?:%s)", i > 0 ? "|" : "",
                               json_string_value(json_array_get(source, i)));
    g_autoptr(GError) cause = NULL;
    GRegex *pattern = text->len > 0 ? g_regex_new(text->str, G_REGEX_RAW, 0, &cause) : NULL;
    if (!pattern)
        error_set(err, 0, "%s", cause ? cause->message : "a pattern is empty");
    return pattern;
}
