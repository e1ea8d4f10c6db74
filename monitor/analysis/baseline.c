#include "monitor/analysis/baseline.h"

#include "common/io.h"
#include "common/json.h"
#include "monitor/analysis/verdict.h"

enum { MAX_BASELINE_BYTES = 16 * 1024 * 1024 };

static bool add_entries(json_t *baseline, const json_t *entries, struct error *err)
{
    if (!json_is_array(entries))
        return failure(err, "it has no \"accepted\" list");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *fingerprint = json_string_at(entry, "fingerprint");
        g_autofree char *reason = g_strstrip(g_strdup(json_string_at(entry, "reason")));
        if (!g_regex_match_simple("^[0-9a-f]{16}$", fingerprint, G_REGEX_DOLLAR_ENDONLY, 0))
            return failure(err, "entry %zu has no \"fingerprint\" of 16 hex digits", i + 1);
        if (!*reason)
            return failure(err, "entry %zu gives no \"reason\"", i + 1);
        json_object_set_new(baseline, fingerprint, json_of_text(reason));
    }
    return true;
}

json_t *baseline_load(const char *path, struct error *err)
{
    g_autofree char *text = read_user_text(path, MAX_BASELINE_BYTES, err);
    if (!text)
        return NULL;
    json_error_t syntax;
    json_auto_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &syntax);
    json_auto_t *baseline = json_object();
    if (!document)
        error_set(err, 0, "line %d: %s", syntax.line, syntax.text);
    else if (add_entries(baseline, json_object_get(document, "accepted"), err))
        return json_incref(baseline);
    error_prefix(err, "the baseline %s", path);
    error_set_remedy(err, "write {\"accepted\": [{\"fingerprint\": \"…\", \"reason\": \"…\"}]}, "
                          "with the fingerprints of report.json");
    return NULL;
}

void baseline_apply(const json_t *baseline, json_t *report)
{
    json_t *findings = json_object_get(report, "findings");
    json_t *accepted = json_object_get(report, "accepted");
    for (size_t i = 0; i < json_array_size(findings);) {
        json_t *finding = json_array_get(findings, i);
        json_t *reason = json_object_get(baseline, json_string_at(finding, "fingerprint"));
        if (!reason) {
            i++;
            continue;
        }
        json_object_set(finding, "accepted_because", reason);
        json_array_append(accepted, finding);
        json_array_remove(findings, i);
    }
    // Accepted findings must not crowd out one that nobody has seen.
    if (json_array_size(accepted) > 0 && json_integer_at(report, "left_out") > 0)
        report_add_gap(report, "unsearched", "there were more findings than a report lists",
                       "mend some of the accepted findings, so that the rest can be listed");
    report_settle_verdict(report);
}
