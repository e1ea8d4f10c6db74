#include "sandbox/skill/frontmatter.h"

#include <string.h>
#include <yaml.h>

#include "common/json.h"
#include "sandbox/skill/text.h"

enum {
    MAX_DEPTH = 16,
    // Aliases could otherwise make a small file expand without end.
    MAX_NODES = 100000,
    // libyaml's time grows with the square of the nesting.
    MAX_BRACKETS = 2000,
};

// Finds the YAML between the two lines of dashes, and returns the offset after the second.
static size_t locate(const char *text, size_t *start, size_t *length)
{
    g_autoptr(GMatchInfo) opening = first_match(PATTERN("\\A\\s*+---[ \\t]*\\n"), text);
    if (!g_match_info_matches(opening))
        return 0;
    *start = (size_t)match_end(opening, 0);
    g_autoptr(GMatchInfo) closing = first_match(PATTERN("^---[ \\t]*$"), text + *start);
    if (!g_match_info_matches(closing))
        return 0;
    *length = (size_t)match_start(closing, 0);
    return *start + (size_t)match_end(closing, 0);
}

size_t frontmatter_end(const char *text)
{
    size_t start, length;
    size_t end = locate(text, &start, &length);
    // Two rules with a code block between them are Markdown, whatever else they hold.
    return end && memmem(text, end, "\n```", 4) ? 0 : end;
}

static json_t *convert(yaml_document_t *document, int index, int depth, int *nodes_left)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    if (!node || depth > MAX_DEPTH)
        return json_null();
    *nodes_left -= 1 + (node->type == YAML_SCALAR_NODE ? (int)(node->data.scalar.length / 256) : 0);
    if (node->type == YAML_SCALAR_NODE)
        return json_of_bytes(node->data.scalar.value, node->data.scalar.length);
    if (node->type == YAML_SEQUENCE_NODE) {
        json_t *array = json_array();
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item<node->data.sequence.items.top && * nodes_left> 0; item++)
            json_array_append_new(array, convert(document, *item, depth + 1, nodes_left));
        return array;
    }
    json_t *object = json_object();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair<node->data.mapping.pairs.top && * nodes_left> 0; pair++) {
        json_auto_t *key = convert(document, pair->key, depth + 1, nodes_left);
        json_object_set_new(object, json_string_value(key),
                            convert(document, pair->value, depth + 1, nodes_left));
    }
    return object;
}

// Adds the members of a YAML mapping to INTO, if all of it can be read.
static bool add_mapping(json_t *into, const char *yaml, int *nodes_left)
{
    size_t brackets = 0;
    for (const char *c = yaml; *c; c++)
        brackets += *c == '[' || *c == '{';
    yaml_parser_t parser;
    yaml_document_t document;
    if (brackets > MAX_BRACKETS || !yaml_parser_initialize(&parser))
        return false;
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    bool is_loaded = yaml_parser_load(&parser, &document);
    yaml_parser_delete(&parser);
    if (!is_loaded)
        return false;
    json_auto_t *mapping = convert(&document, 1, 0, nodes_left);
    yaml_document_delete(&document);
    return *nodes_left > 0 && (json_is_null(mapping) || json_object_update(into, mapping) == 0);
}

static void add_one_key(json_t *into, const char *section, int *nodes_left)
{
    g_autofree char *spaced = replace_all(PATTERN("\\t"), section, "  ");
    if (add_mapping(into, spaced, nodes_left))
        return;
    g_auto(GStrv) parts = g_strsplit(section, ":", 2);
    if (parts[1])
        json_object_set_new(into, parts[0], json_of_text(g_strstrip(parts[1])));
}

json_t *frontmatter_parse(const char *text, bool *is_broken)
{
    json_t *frontmatter = json_object();
    size_t start, length;
    *is_broken = false;
    if (!locate(text, &start, &length))
        return frontmatter;
    g_autofree char *yaml = g_strndup(text + start, length);
    int nodes_left = MAX_NODES;
    *is_broken = !add_mapping(frontmatter, yaml, &nodes_left);
    if (*is_broken) {
        nodes_left = MAX_NODES;
        g_auto(GStrv) sections = g_regex_split(PATTERN("\\n(?=[\\w-]++:)"), yaml, 0);
        for (char **section = sections; section && *section; section++)
            if (**section)
                add_one_key(frontmatter, *section, &nodes_left);
    }
    return frontmatter;
}
