#include "monitor/report/batch_sarif.h"

#include "common/io.h"
#include "monitor/report/document.h"
#include "monitor/report/sarif.h"

void batch_sarif_begin(struct batch_sarif *sarif, FILE *out)
{
    *sarif = (struct batch_sarif){out, json_array(), json_array()};
    fputs("{\"$schema\":\"" SARIF_SCHEMA "\",\"version\":\"2.1.0\",\"runs\":[{\"results\":[", out);
}

static json_t *rebased_uri(const char *uri, const char *skill, const char *here)
{
    g_autofree char *relative = g_uri_unescape_string(uri, NULL);
    g_autofree char *path = g_canonicalize_filename(relative ? relative : "SKILL.md", skill);
    bool is_near = path_is_within(path, here) && strlen(path) > strlen(here) && here[1];
    g_autofree char *escaped =
        g_uri_escape_string(is_near ? path + strlen(here) + 1 : path, "/", FALSE);
    return json_sprintf("%s%s", is_near ? "" : "file://", escaped);
}

// A run's own locations start at its skill's folder.
static void rebase_locations(json_t *value, const char *skill, const char *here)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        rebase_locations(json_array_get(value, i), skill, here);
    if (json_object_del(value, "uriBaseId") == 0)
        json_object_set_new(value, "uri", rebased_uri(json_string_at(value, "uri"), skill, here));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        rebase_locations(member, skill, here);
}

static json_int_t merged_index(json_t *rules, json_t *rule)
{
    for_each_item (known, rules)
        if (string_is(known, "id", json_string_at(rule, "id")))
            return (json_int_t)known_index;
    json_array_append(rules, rule);
    return (json_int_t)json_array_size(rules) - 1;
}

static void notify(struct batch_sarif *sarif, const json_t *task, const char *level,
                   const char *text)
{
    g_autofree char *whole = g_strdup_printf("%s: %s", json_string_at(task, "skill_name"), text);
    json_array_append_new(sarif->notifications,
                          json_pack("{s:s, s:o}", "level", level, "message", sarif_message(whole)));
}

void batch_sarif_add(struct batch_sarif *sarif, const struct batch_place *place, const json_t *task,
                     const char *folder)
{
    if (!json_object_get(task, "verdict")) {
        notify(sarif, task, "error", json_string_at(task, "error"));
        return;
    }
    g_autofree char *path = g_build_filename(folder, "report.sarif", NULL);
    struct error trouble;
    json_auto_t *document = json_load_at(place->logs_fd, path, &trouble);
    if (!document || string_is(task, "verdict", "inconclusive"))
        notify(sarif, task, "warning", document ? json_string_at(task, "why") : trouble.message);
    json_t *run = json_array_get(json_object_get(document, "runs"), 0);
    json_t *rules =
        json_object_get(json_object_get(json_object_get(run, "tool"), "driver"), "rules");
    json_t *results = json_object_get(run, "results");
    g_autofree char *skill = json_to_text(json_object_get(task, "path"));
    rebase_locations(results, skill ? skill : "/", place->here);
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        json_t *rule = json_array_get(rules, (size_t)json_integer_at(result, "ruleIndex"));
        json_object_set_new(result, "ruleIndex", json_integer(merged_index(sarif->rules, rule)));
        // The same finding in two skills is two results.
        json_t *prints = json_object_get(result, "partialFingerprints");
        json_object_set_new(prints, "skillrun/v1",
                            json_sprintf("%s:%s", json_string_at(task, "run_dir"),
                                         json_string_at(prints, "skillrun/v1")));
        json_object_update_new(json_object_get(result, "properties"),
                               json_pack("{s:s, s:s, s:s}", "skill_name",
                                         json_string_at(task, "skill_name"), "repo_id",
                                         json_string_at(task, "repo_id"), "run_dir",
                                         json_string_at(task, "run_dir")));
        fputs(sarif->results++ ? ",\n" : "\n", sarif->out);
        json_dumpf(result, sarif->out, JSON_COMPACT | JSON_ENSURE_ASCII);
    }
}

void batch_sarif_end(struct batch_sarif *sarif)
{
    json_auto_t *rest = json_pack(
        "{s:{s:{s:s, s:s, s:O}}, s:[{s:b, s:O}], s:{s:i}}", "tool", "driver", "name", "skillrun",
        "version", SKILLRUN_VERSION, "rules", sarif->rules, "invocations", "executionSuccessful",
        json_array_size(sarif->notifications) == 0, "toolExecutionNotifications",
        sarif->notifications, "properties", "format", RUN_FORMAT);
    fputs("\n],", sarif->out);
    json_dumpf(rest, sarif->out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
    fputs("}]}\n", sarif->out);
}

void batch_sarif_clear(struct batch_sarif *sarif)
{
    json_decref(sarif->rules);
    json_decref(sarif->notifications);
}
