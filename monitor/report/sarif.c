#include "monitor/report/sarif.h"

#include "common/escape.h"
#include "monitor/report/document.h"
#include "monitor/report/wording.h"

// Even in plain text, SARIF reads "[text](target)" as a link and "{0}" as a placeholder.
json_t *sarif_message(const char *text)
{
    g_autofree char *visible = escape_for_terminal(text);
    g_autoptr(GString) plain = g_string_new(NULL);
    for (const char *at = visible; *at; at++) {
        if (strchr("[]\\", *at))
            g_string_append_c(plain, '\\');
        else if (strchr("{}", *at))
            g_string_append_c(plain, *at);
        g_string_append_c(plain, *at);
    }
    return json_pack("{s:s}", "text", plain->str);
}

static json_t *joined_message(const char *first, const char *separator, const char *second)
{
    g_autofree char *text = g_strconcat(first, separator, second, NULL);
    return sarif_message(text);
}

// NULL unless SOURCE is a FILE:LINE among the skill's own files.
static json_t *physical_location(const char *source)
{
    const char *colon = strrchr(source, ':');
    guint64 line;
    if (!colon || colon == source || *source == '/' ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXINT32, &line, NULL))
        return NULL;
    g_autoptr(GString) file = g_string_new(NULL);
    unescape_bytes(file, source, (size_t)(colon - source));
    g_autofree char *uri = g_uri_escape_string(file->str, "/", FALSE);
    return json_pack("{s:{s:s, s:s}, s:{s:i}}", "artifactLocation", "uri", uri, "uriBaseId",
                     "SKILL", "region", "startLine", (int)MAX(line, 1));
}

// Code scanning drops a result with no location, so one in a file that was made at run time stands
// at the top of SKILL.md.
static json_t *locations(const json_t *report, const json_t *finding)
{
    json_t *place = physical_location(json_string_at(finding, "source"));
    if (!place && json_is_string(json_object_get(report, "skill_sha256")))
        place = physical_location("SKILL.md:1");
    return place ? json_pack("[{s:o}]", "physicalLocation", place) : NULL;
}

static json_t *code_flows(const json_t *finding)
{
    json_t *steps = json_array();
    const char *source = json_string_at(finding, "source");
    for_each_item (link, json_object_get(finding, "evidence")) {
        if (json_object_get(link, "source"))
            source = json_string_at(link, "source");
        json_t *text = joined_message(link_label(link), ": ", json_string_at(link, "text"));
        json_array_append_new(steps, json_pack("{s:{s:o*, s:o}}", "location", "physicalLocation",
                                               physical_location(source), "message", text));
    }
    return json_pack("[{s:[{s:o}]}]", "threadFlows", "locations", steps);
}

static const char *level(const json_t *finding)
{
    if (string_is(finding, "verdict", "malicious"))
        return "error";
    return string_is(finding, "verdict", "suspicious") ? "warning" : "note";
}

// On the scale of CVSS, by which code scanning sorts security results.
static const char *security_severity(const json_t *finding)
{
    static const char *const scores[][2] = {
        {"critical", "9.5"}, {"high", "8.0"}, {"medium", "5.5"}};
    for (size_t i = 0; i < G_N_ELEMENTS(scores); i++)
        if (string_is(finding, "severity", scores[i][0]))
            return scores[i][1];
    return "2.0";
}

static json_t *describe_sarif_rule(const json_t *finding)
{
    json_t *tags = json_pack("[s]", "security");
    static const char *const keys[] = {"pattern", "attack"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *tag = json_string_at(finding, keys[i]);
        if (*tag && !json_array_has_string(tags, tag))
            json_array_append_new(tags, json_string(tag));
    }
    const char *title = json_string_at(finding, "title");
    return json_pack("{s:s, s:o, s:o, s:o, s:{s:o, s:s}}", "id", json_string_at(finding, "rule"),
                     "shortDescription", sarif_message(title), "fullDescription",
                     sarif_message(title), "help",
                     sarif_message(json_string_at(finding, "remediation")), "properties", "tags",
                     tags, "security-severity", security_severity(finding));
}

static json_int_t index_of_rule(json_t *rules, const json_t *finding)
{
    for_each_item (rule, rules)
        if (string_is(rule, "id", json_string_at(finding, "rule")))
            return (json_int_t)rule_index;
    json_array_append_new(rules, describe_sarif_rule(finding));
    return (json_int_t)json_array_size(rules) - 1;
}

static json_t *result(const json_t *report, const json_t *finding, json_t *rules)
{
    static const char *const kept[] = {"verdict", "severity", "basis", "origin", "step", "count"};
    json_t *properties = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        json_object_set(properties, kept[i], json_object_get(finding, kept[i]));
    const char *reason = json_string_at(finding, "accepted_because");
    json_t *suppressions = *reason ? json_pack("[{s:s, s:s, s:s}]", "kind", "external", "status",
                                               "accepted", "justification", reason)
                                   : json_array();
    return json_pack(
        "{s:s, s:I, s:s, s:o, s:o*, s:o, s:{s:s}, s:o, s:o}", "ruleId",
        json_string_at(finding, "rule"), "ruleIndex", index_of_rule(rules, finding), "level",
        level(finding), "message",
        joined_message(json_string_at(finding, "title"), ": ", json_string_at(finding, "summary")),
        "locations", locations(report, finding), "codeFlows", code_flows(finding),
        "partialFingerprints", "skillrun/v1", json_string_at(finding, "fingerprint"),
        "suppressions", suppressions, "properties", properties);
}

static json_t *invocation(const json_t *report)
{
    json_t *notifications = json_array();
    for_each_item (gap, json_object_get(report, "gaps")) {
        json_t *text =
            joined_message(json_string_at(gap, "reason"), "; ", json_string_at(gap, "remedy"));
        json_array_append_new(notifications,
                              json_pack("{s:s, s:o}", "level", "warning", "message", text));
    }
    return json_pack("{s:b, s:o}", "executionSuccessful", count_at(report, "gaps") == 0,
                     "toolExecutionNotifications", notifications);
}

json_t *sarif_of_report(const json_t *report)
{
    static const char *const lists[] = {"findings", "accepted", "notes"};
    json_t *rules = json_array();
    json_t *results = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for_each_item (finding, json_object_get(report, lists[i]))
            json_array_append_new(results, result(report, finding, rules));

    g_autofree char *coverage = describe_coverage(report);
    json_t *run = json_pack("{s:{s:{s:s, s:s, s:o}}, s:{s:{s:o}}, s:[o], s:o, s:{s:i, s:s, s:s}}",
                            "tool", "driver", "name", "skillrun", "version", SKILLRUN_VERSION,
                            "rules", rules, "originalUriBaseIds", "SKILL", "description",
                            sarif_message("The skill's folder."), "invocations", invocation(report),
                            "results", results, "properties", "format", RUN_FORMAT, "verdict",
                            json_string_at(report, "verdict"), "steps", coverage);
    return json_pack("{s:s, s:s, s:[o]}", "$schema", SARIF_SCHEMA, "version", "2.1.0", "runs", run);
}
