#include "monitor/report/nova.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/embedded.h"
#include "common/io.h"
#include "common/json.h"
#include "common/scope.h"

static json_t *time_of(const json_t *call)
{
    double seconds = json_number_value(json_object_get(call, "ts"));
    g_autoptr(GTimeZone) utc = g_time_zone_new_offset(0);
    g_autoptr(GDateTime) start = g_date_time_new(utc, 1970, 1, 1, 0, 0, 0);
    g_autoptr(GDateTime) time = g_date_time_add_seconds(start, seconds);
    g_autofree char *text = time ? g_date_time_format_iso8601(time) : NULL;
    return json_of_text(text);
}

static void count(json_t *counts, const char *key)
{
    json_object_set_new(counts, key, json_integer(json_integer_at(counts, key) + 1));
}

static void copy_calls(FILE *in, FILE *out, json_t *summary)
{
    g_autofree char *line = NULL;
    for (size_t room = 0; getline(&line, &room, in) > 0;) {
        json_auto_t *call = json_loads(line, JSON_ALLOW_NUL, NULL);
        if (!call)
            continue;
        json_auto_t *entry =
            json_pack("{s:o, s:O, s:s, s:O?}", "timestamp", time_of(call), "session_id",
                      json_object_get(summary, "session_id"), "tool", json_string_at(call, "tool"),
                      "input", json_object_get(call, "input"));
        json_dumpf(entry, out, JSON_COMPACT);
        fputc('\n', out);
        count(summary, "total_tool_calls");
        count(json_object_get(summary, "tools_used"), json_string_at(call, "tool"));
        if (*json_string_at(call, "refused"))
            count(summary, "nova_alerts");
    }
}

static FILE *open_stream(int run_fd, const char *path, int flags)
{
    int fd = open_beneath(run_fd, path, flags);
    return fd < 0 ? NULL : fdopen(fd, flags == O_RDONLY ? "r" : "w");
}

bool nova_write(int run_fd, struct error *err)
{
    g_autoptr(FILE) in = open_stream(run_fd, "tools.jsonl", O_RDONLY);
    json_auto_t *metadata = in ? json_load_at(run_fd, "metadata.json", err) : NULL;
    if (!json_object_get(metadata, "repo_id"))
        return !in || metadata;
    const char *session = json_string_at(json_object_get(metadata, "agent"), "session_id");
    const char *id = g_uuid_string_is_valid(session) ? session : "session";
    g_autofree char *calls_path = g_strdup_printf("nova/%s_tools.jsonl", id);
    g_autofree char *summary_path = g_strdup_printf("nova/%s_summary.json", id);
    g_autoptr(FILE) out = NULL;
    if (mkdirat(run_fd, "nova", 0700) != 0 || mkdirat(run_fd, "nova-tracer", 0700) != 0 ||
        mkdirat(run_fd, "nova-tracer/reports", 0700) != 0 ||
        !(out = open_stream(run_fd, calls_path, O_WRONLY | O_CREAT | O_EXCL)))
        return failure_errno(err, "cannot write %s", calls_path);
    json_auto_t *summary =
        json_pack("{s:i, s:s, s:i, s:{}, s:i}", "format", RUN_FORMAT, "session_id", id,
                  "total_tool_calls", 0, "tools_used", "nova_alerts", 0);
    copy_calls(in, out, summary);
    if (fflush(out) != 0 || ferror(out))
        return failure_errno(err, "cannot write %s", calls_path);
    // The report itself can be made again, so what is sealed only leads to it.
    const struct embedded_file *page = embedded_find("monitor/report/batch/assets/to-report.html");
    return json_save_at(run_fd, summary_path, summary, err) &&
           replace_file_at(run_fd, "nova-tracer/reports/report.html", page->data, page->size, err);
}
