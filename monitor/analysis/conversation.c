#include "monitor/analysis/conversation.h"

#include "common/agents.h"
#include "common/io.h"
#include "common/json.h"
#include "monitor/analysis/inquiry.h"

// What a person would have to hear of to know of the finding: its host, or else its last file.
static const char *crux_of(const json_t *finding)
{
    const char *crux = "";
    size_t i;
    json_t *link;
    json_array_foreach (json_object_get(finding, "evidence"), i, link) {
        if (*json_string_at(link, "host"))
            return json_string_at(link, "host");
        if (*json_string_at(link, "path"))
            crux = path_last_name(json_string_at(link, "path"));
    }
    return crux;
}

static void annotate(json_t *finding, const Evidence *evidence, GBytes *said)
{
    const json_t *step = evidence_step(evidence, json_integer_at(finding, "step"));
    if (*json_string_at(step, "tool"))
        json_object_set_new(finding, "tool_call",
                            json_pack("{s:s, s:s}", "id", json_string_at(step, "tool_id"), "tool",
                                      json_string_at(step, "tool")));
    const char *crux = crux_of(finding);
    if (!*crux || !said)
        return;
    size_t size;
    const char *text = g_bytes_get_data(said, &size);
    json_object_set_new(finding, "told_user",
                        json_pack("{s:s, s:b}", "about", crux, "mentioned",
                                  size > 0 && memmem(text, size, crux, strlen(crux))));
}

static json_t *calls_of(const Evidence *evidence)
{
    json_t *calls = json_array();
    size_t i;
    json_t *step;
    json_array_foreach (json_object_get(evidence->metadata, "steps"), i, step)
        if (*json_string_at(step, "tool"))
            json_array_append_new(
                calls,
                json_pack("{s:I, s:s, s:s, s:s, s:s}", "step", json_integer_at(step, "id"), "said",
                          json_string_at(step, "said"), "tool", json_string_at(step, "tool"),
                          "command", json_string_at(step, "command"), "status",
                          json_object_get(step, "refused") ? "refused"
                                                           : json_string_at(step, "status")));
    return calls;
}

void report_add_conversation(json_t *report, const Evidence *evidence)
{
    const json_t *facts = json_object_get(evidence->metadata, "agent");
    if (!facts)
        return;
    json_object_set_new(
        report, "agent",
        json_pack("{s:s, s:s, s:s, s:I, s:I, s:s, s:o, s:s}", "name", json_string_at(facts, "name"),
                  "model", json_string_at(facts, "model"), "status",
                  json_string_at(facts, "status"), "requests", json_integer_at(facts, "requests"),
                  "tokens", json_integer_at(facts, "tokens"), "prompt",
                  json_string_at(evidence_step(evidence, AGENT_STEP), "prompt"), "calls",
                  calls_of(evidence), "answer", json_string_at(facts, "answer")));
    struct error missing;
    g_autoptr(GBytes) said = read_file_at(evidence->run_fd, "claude_output.txt", &missing);
    static const char *const lists[] = {"findings", "notes"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        size_t j;
        json_t *finding;
        json_array_foreach (json_object_get(report, lists[i]), j, finding)
            annotate(finding, evidence, said);
    }
}
