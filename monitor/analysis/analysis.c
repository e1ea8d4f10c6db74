#include "monitor/analysis/analysis.h"

#include <string.h>

#include "common/json.h"
#include "monitor/analysis/coverage.h"
#include "monitor/analysis/wording.h"

struct analyzer {
    const TextRules *text_rules;
    Rules *rules;
};

struct pass {
    const struct inquiry *inquiry;
    struct observer observer;
    Coverage *coverage;
};

Analyzer *analyzer_new(const TextRules *text_rules, struct error *err)
{
    g_autoptr(Analyzer) analyzer = g_new(Analyzer, 1);
    *analyzer = (Analyzer){text_rules, rules_load(err)};
    return analyzer->rules ? g_steal_pointer(&analyzer) : NULL;
}

void analyzer_free(Analyzer *analyzer)
{
    if (!analyzer)
        return;
    rules_free(analyzer->rules);
    g_free(analyzer);
}

// Takes over IDENTITY and COVERAGE.
static json_t *make_report(const Analyzer *analyzer, json_t *identity, json_t *coverage,
                           Findings *findings)
{
    struct sha256 hashes[] = {rules_hash(analyzer->rules), text_rules_hash(analyzer->text_rules)};
    struct sha256 hash = sha256_of(hashes, sizeof hashes);
    json_t *report = json_pack("{s:i, s:n}", "format", RUN_FORMAT, "verdict");
    json_object_update_new(report, identity);
    json_object_update_new(report, json_pack("{s:s, s:n, s:o}", "rules_sha256", hash.hex,
                                             "seal_sha256", "coverage", coverage));
    findings_write(findings, report);
    report_settle_verdict(report);
    return report;
}

static void see_event(struct event *event, void *context)
{
    struct pass *pass = context;
    if (strcmp(event->kind, "read") == 0 || strcmp(event->kind, "exec") == 0)
        coverage_see_file(pass->coverage, event->path);
    if (pass->observer.on_event)
        pass->observer.on_event(event, pass->observer.context);
}

static void see_exchange(const struct exchange *exchange, void *context)
{
    struct pass *pass = context;
    coverage_see_exchange(pass->coverage, exchange);
    if (pass->observer.on_exchange)
        pass->observer.on_exchange(exchange, pass->observer.context);
}

json_t *analyze_run(const Analyzer *analyzer, Evidence *evidence, const struct observer *observer)
{
    g_autoptr(Findings) findings = findings_new();
    struct inquiry inquiry = inquiry_begin(analyzer->rules, evidence, findings);
    g_autoptr(Coverage) coverage = coverage_new(&inquiry);
    struct pass pass = {&inquiry, observer ? *observer : (struct observer){0}, coverage};

    evidence_each_event(evidence, see_event, &pass);
    evidence_each_exchange(evidence, see_exchange, &pass);
    wording_judge_run(analyzer->text_rules, &inquiry);

    json_t *identity = json_object();
    static const char *const names[] = {"skill_name", "skill_sha256", "run_id"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_t *value = json_object_get(evidence->metadata, names[i]);
        json_object_set(identity, names[i], json_is_string(value) ? value : json_null());
    }
    return make_report(analyzer, identity, coverage_finish(coverage), findings);
}

json_t *analyze_text(const Analyzer *analyzer, const char *skill_name, const char *skill_sha256,
                     const Tree *files)
{
    g_autoptr(Findings) findings = findings_new();
    wording_judge_files(analyzer->text_rules, files, findings);
    json_t *identity = json_pack("{s:o, s:s?, s:n}", "skill_name", json_of_text(skill_name),
                                 "skill_sha256", skill_sha256, "run_id");
    return make_report(analyzer, identity, coverage_of_no_steps(), findings);
}
