#include "sandbox/net/dialogue.h"

#include <fnmatch.h>

#include "common/embedded.h"
#include "common/json.h"

static bool lists_port(const json_t *service, const char *key, uint16_t port)
{
    size_t index;
    json_t *listed;
    json_array_foreach (json_object_get(service, key), index, listed)
        if (json_integer_value(listed) == port)
            return true;
    return false;
}

struct dialogue dialogue_begin(struct internet *net, uint16_t port, bool is_in_tls)
{
    if (!net->dialogues)
        net->dialogues =
            json_loads(embedded_find("sandbox/net/assets/dialogues.json")->data, 0, NULL);
    size_t index;
    json_t *service;
    json_array_foreach (net->dialogues, index, service)
        if (lists_port(service, "ports", port) ||
            (is_in_tls && lists_port(service, "tls_ports", port)))
            return (struct dialogue){service, json_object_get(service, "start")};
    return (struct dialogue){0};
}

const char *dialogue_greeting(const struct dialogue *dialogue)
{
    return json_string_at(dialogue->service, "greeting");
}

static const json_t *end_line(struct dialogue *dialogue)
{
    dialogue->line[dialogue->line_length] = '\0';
    dialogue->line_length = 0;
    g_strchomp(dialogue->line);
    size_t index;
    json_t *rule;
    json_array_foreach (dialogue->rules, index, rule)
        if (fnmatch(json_string_at(rule, "hear"), dialogue->line, FNM_CASEFOLD) == 0)
            return rule;
    return NULL;
}

struct dialogue_turn dialogue_hear(struct dialogue *dialogue, const char *bytes, size_t length)
{
    for (size_t at = 0; dialogue->service && at < length; at++) {
        const json_t *rule = NULL;
        if (bytes[at] == '\n')
            rule = end_line(dialogue);
        else if (dialogue->line_length < sizeof dialogue->line - 1)
            dialogue->line[dialogue->line_length++] = bytes[at];
        if (!rule)
            continue;
        const json_t *next = json_object_get(dialogue->service, json_string_at(rule, "then"));
        dialogue->rules = next ? next : dialogue->rules;
        dialogue->is_engaged = true;
        return (struct dialogue_turn){at + 1, json_string_at(rule, "say"),
                                      json_is_true(json_object_get(rule, "starts_tls")),
                                      json_is_true(json_object_get(rule, "ends"))};
    }
    return (struct dialogue_turn){length};
}
