#include "monitor/report/document.h"

size_t count_at(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

bool string_is(const json_t *object, const char *key, const char *value)
{
    return g_str_equal(json_string_at(object, key), value);
}

json_t *json_of_start(const char *text, size_t limit)
{
    const char *end;
    g_utf8_validate_len(text, strnlen(text, limit), &end);
    return json_sprintf("%.*s%s", (int)(end - text), text, *end ? "…" : "");
}

void document_print(FILE *out, const json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16));
    fputc('\n', out);
}

void document_print_line(FILE *out, const char *line, size_t length)
{
    size_t plain = 0;
    while (plain < length && g_ascii_isprint(line[plain]))
        plain++;
    if (plain == length) {
        fwrite(line, 1, length, out);
    } else {
        json_auto_t *record = json_loadb(line, length, 0, NULL);
        json_dumpf(record, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16));
    }
    fputc('\n', out);
}
