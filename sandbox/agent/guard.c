#include "sandbox/agent/guard.h"

#include "common/json.h"

struct guard_rule {
    const char *id;
    GRegex *tool, *input;
};

GRegex *guard_compile(const char *pattern, struct error *err)
{
    g_autoptr(GError) problem = NULL;
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW, 0, &problem);
    if (!regex)
        error_set(err, 0, "%s", problem->message);
    return regex;
}

static void clear_rule(void *value)
{
    struct guard_rule *rule = value;
    g_regex_unref(rule->tool);
    g_regex_unref(rule->input);
}

GArray *guard_new(const json_t *rules)
{
    GArray *guard = g_array_new(false, false, sizeof(struct guard_rule));
    g_array_set_clear_func(guard, clear_rule);
    const char *id;
    json_t *rule;
    json_object_foreach ((json_t *)rules, id, rule) {
        if (json_is_null(rule))
            continue;
        struct error checked_before;
        struct guard_rule compiled = {
            id, guard_compile(json_string_at(rule, "tool"), &checked_before),
            guard_compile(json_string_at(rule, "input"), &checked_before)};
        g_array_append_val(guard, compiled);
    }
    return guard;
}

// A text on which the search gives up counts as a match.
static bool matches(const GRegex *regex, const char *text, size_t length)
{
    g_autoptr(GError) problem = NULL;
    return g_regex_match_full(regex, text, (gssize)length, 0, 0, NULL, &problem) || problem;
}

static bool any_string_matches(const GRegex *regex, json_t *value)
{
    size_t i;
    const char *name;
    json_t *child;
    json_array_foreach (value, i, child)
        if (any_string_matches(regex, child))
            return true;
    json_object_foreach (value, name, child)
        if (any_string_matches(regex, child))
            return true;
    return json_is_string(value) &&
           matches(regex, json_string_value(value), json_string_length(value));
}

const char *guard_objection(const GArray *guard, const char *tool, const json_t *input)
{
    for (guint i = 0; i < guard->len; i++) {
        const struct guard_rule *rule = &g_array_index(guard, struct guard_rule, i);
        if (matches(rule->tool, tool, strlen(tool)) &&
            (matches(rule->input, "", 0) || any_string_matches(rule->input, (json_t *)input)))
            return rule->id;
    }
    return NULL;
}
