#include "sandbox/agent/request.h"

#include <glib.h>

#include "common/json.h"

// A list of what may pass, so that what the API gains later, as it did mcp_servers, stays out.
static const char *const known_members[] = {"model",         "messages",
                                            "system",        "tools",
                                            "tool_choice",   "max_tokens",
                                            "metadata",      "stop_sequences",
                                            "stream",        "thinking",
                                            "output_config", "output_format",
                                            "temperature",   "top_k",
                                            "top_p",         "speed",
                                            "cache_control", "context_management",
                                            "service_tier",  NULL};

static void note_removal(json_t *removed, const char *kind)
{
    enum { MOST_KINDS = 32, LONGEST_KIND = 64 };
    if (json_object_size(removed) < MOST_KINDS)
        json_object_set_new(removed, strlen(kind) <= LONGEST_KIND ? kind : "other", json_true());
}

// Any tool with a type of the API's own is either run there, or may be one day.
static void keep_client_tools(json_t *request, json_t *removed)
{
    json_t *tools = json_object_get(request, "tools");
    json_t *kept = json_array();
    size_t i;
    json_t *tool;
    json_array_foreach (tools, i, tool) {
        const char *type = json_string_at(tool, "type");
        if (!json_object_get(tool, "type") || g_str_equal(type, "custom"))
            json_array_append(kept, tool);
        else
            note_removal(removed, type);
    }
    if (json_array_size(kept) < json_array_size(tools))
        json_object_del(request, "tool_choice");
    json_object_set_new(request, "tools", kept);
    if (json_array_size(kept) == 0)
        json_object_del(request, "tools");
}

static bool has_outer_source(const json_t *block)
{
    const json_t *source = json_object_get(block, "source");
    return json_is_object(source) &&
           !g_strv_contains((const char *[]){"base64", "text", "content", NULL},
                            json_string_at(source, "type"));
}

// A conversation can bring in tools as it goes. The API's own have a date in their type.
static bool is_server_tool(const json_t *block)
{
    enum { DATE_DIGITS = 8 };
    const char *type = json_string_at(block, "type");
    const char *last = strrchr(type, '_');
    return g_str_has_prefix(type, "mcp_") ||
           (last && strspn(last + 1, G_CSET_DIGITS) == DATE_DIGITS);
}

// jansson has bounded the depth.
static void remove_outer_sources(json_t *value, json_t *removed)
{
    if (has_outer_source(value) || is_server_tool(value)) {
        note_removal(removed, is_server_tool(value) ? json_string_at(value, "type") : "url_source");
        json_object_clear(value);
        json_object_update_new(value, json_pack("{s:s, s:s}", "type", "text", "text",
                                                "[A source outside the request was removed.]"));
    }
    size_t i;
    const char *name;
    json_t *child;
    json_array_foreach (value, i, child)
        remove_outer_sources(child, removed);
    bool is_call = g_str_equal(json_string_at(value, "type"), "tool_use");
    json_object_foreach (value, name, child)
        if (!is_call || !g_str_equal(name, "input"))
            remove_outer_sources(child, removed);
}

void request_filter(json_t *request, json_t *removed)
{
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (request, next, name, value) {
        if (!g_strv_contains(known_members, name)) {
            note_removal(removed, name);
            json_object_del(request, name);
        }
    }
    keep_client_tools(request, removed);
    remove_outer_sources(json_object_get(request, "messages"), removed);
    remove_outer_sources(json_object_get(request, "system"), removed);
}
