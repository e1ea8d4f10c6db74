#include "monitor/analysis/inquiry.h"

#include <string.h>

#include "common/json.h"

struct inquiry inquiry_begin(const Rules *rules, Evidence *evidence, Findings *findings)
{
    const json_t *jail = json_object_get(evidence->metadata, "jail");
    const json_t *stand_ins = json_object_get(jail, "stand_ins");
    return (struct inquiry){
        .rules = rules,
        .evidence = evidence,
        .findings = findings,
        .home = json_string_at(jail, "home"),
        .project = json_string_at(jail, "project"),
        .skill = json_string_at(jail, "skill"),
        .plugin = json_string_at(jail, "plugin"),
        .stand_ins = json_string_at(stand_ins, "root"),
        .stand_in_notes = json_string_at(stand_ins, "notes"),
        .fixtures = json_string_at(json_object_get(jail, "scaffolding"), "fixtures"),
    };
}

json_t *inquiry_raise(const struct inquiry *inquiry, const struct rule *rule, int step,
                      const char *basis, const char *subject, const char *summary, ...)
{
    va_list arguments;
    va_start(arguments, summary);
    g_autofree char *text = g_strdup_vprintf(summary, arguments);
    va_end(arguments);
    struct sighting sighting = {.rule = rule,
                                .step = evidence_step(inquiry->evidence, step),
                                .subject = subject,
                                .summary = text,
                                .basis = basis};
    return findings_add(inquiry->findings, &sighting);
}

const char *path_beneath(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    bool is_beneath = length > 0 && strncmp(path, folder, length) == 0 && path[length] == '/';
    return is_beneath ? path + length + 1 : NULL;
}

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool inquiry_is_skills_file(const struct inquiry *inquiry, const char *path)
{
    return path_beneath(path, inquiry->skill) || path_beneath(path, inquiry->plugin);
}

char *inquiry_short_path(const struct inquiry *inquiry, const char *path)
{
    const char *rest = path_beneath(path, inquiry->home);
    return rest ? g_strconcat("~/", rest, NULL) : g_strdup(path);
}

char *inquiry_changed_path(const struct inquiry *inquiry, const json_t *entry)
{
    const char *path = json_string_at(entry, "path");
    return *path == '/' ? g_strdup(path) : g_strconcat(inquiry->home, "/", path, NULL);
}
