#include "monitor/analysis/rules.h"

#include <string.h>

#include "common/json.h"
#include "monitor/analysis/patterns.h"

struct test {
    const char *fact;
    GRegex *pattern;
    bool must_match;
};

// One entry of a rule's `when`. All of its tests must pass.
struct condition {
    const struct rule *rule;
    const char *occasion;
    GArray *tests;
};

struct rules {
    json_t *documents; // owns the strings
    GHashTable *by_id;
    GArray *conditions;
    GHashTable *terms;
    struct sha256 hash;
};

static void clear_test(void *test)
{
    g_regex_unref(((struct test *)test)->pattern);
}

static void clear_condition(void *condition)
{
    g_array_unref(((struct condition *)condition)->tests);
}

static bool add_tests(GArray *tests, json_t *sources, bool must_match, struct error *err)
{
    const char *fact;
    json_t *source;
    json_object_foreach (sources, fact, source) {
        if (strcmp(fact, "on") == 0 || strcmp(fact, "unless") == 0)
            continue;
        struct test test = {fact, pattern_compile(source, err), must_match};
        if (!test.pattern)
            return false;
        g_array_append_val(tests, test);
    }
    return true;
}

static bool add_condition(Rules *rules, const struct rule *rule, json_t *when, struct error *err)
{
    struct condition condition = {rule, json_string_at(when, "on"),
                                  g_array_new(FALSE, FALSE, sizeof(struct test))};
    g_array_set_clear_func(condition.tests, clear_test);
    g_array_append_val(rules->conditions, condition);
    return add_tests(condition.tests, when, true, err) &&
           add_tests(condition.tests, json_object_get(when, "unless"), false, err);
}

static bool add_rule(Rules *rules, json_t *source, struct error *err)
{
    struct rule rule = {0};
    const char *verdict;
    json_t *when = NULL;
    json_error_t problem;
    if (json_unpack_ex(source, &problem, JSON_STRICT, "{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s?o}",
                       "id", &rule.id, "verdict", &verdict, "severity", &rule.severity, "pattern",
                       &rule.pattern, "attack", &rule.attack, "title", &rule.title, "remediation",
                       &rule.remediation, "when", &when) != 0)
        return failure(err, "%s", problem.text);
    if (strcmp(verdict, "note") != 0 && !verdict_from_name(verdict, &rule.verdict))
        return failure(err, "%s is no verdict", verdict);
    if (g_hash_table_contains(rules->by_id, rule.id))
        return failure(err, "its id is taken");

    struct rule *kept = g_memdup2(&rule, sizeof rule);
    g_hash_table_insert(rules->by_id, (char *)rule.id, kept);
    for (size_t i = 0; i < json_array_size(when); i++)
        if (!add_condition(rules, kept, json_array_get(when, i), err))
            return false;
    return true;
}

static bool add_file(Rules *rules, const struct embedded_file *file, struct error *err)
{
    json_t *document = data_file_load(file, err);
    if (!document)
        return false;
    json_array_append_new(rules->documents, document);

    size_t i;
    json_t *source;
    json_array_foreach (json_object_get(document, "rules"), i, source)
        if (!add_rule(rules, source, err))
            return with_context(err, "%s: rule %s", file->path, json_string_at(source, "id"));
    const char *term;
    json_object_foreach (json_object_get(document, "terms"), term, source) {
        GRegex *pattern = pattern_compile(source, err);
        if (!pattern)
            return with_context(err, "%s: term %s", file->path, term);
        g_hash_table_insert(rules->terms, (char *)term, pattern);
    }
    return true;
}

Rules *rules_load(struct error *err)
{
    Rules *rules = g_new(Rules, 1);
    *rules = (Rules){
        .documents = json_array(),
        .by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .conditions = g_array_new(FALSE, FALSE, sizeof(struct condition)),
        .terms =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_regex_unref),
    };
    g_array_set_clear_func(rules->conditions, clear_condition);

    struct digest digest;
    digest_start(&digest);
    for (const struct embedded_file *file = NULL;
         (file = embedded_next("policies/rules/", file));) {
        if (!g_str_has_suffix(file->path, ".json"))
            continue;
        digest_add(&digest, file->data, file->size);
        if (!add_file(rules, file, err)) {
            rules_free(rules);
            return NULL;
        }
    }
    rules->hash = digest_finish(&digest);
    return rules;
}

void rules_free(Rules *rules)
{
    if (!rules)
        return;
    g_hash_table_unref(rules->terms);
    g_array_unref(rules->conditions);
    g_hash_table_unref(rules->by_id);
    json_decref(rules->documents);
    g_free(rules);
}

struct sha256 rules_hash(const Rules *rules)
{
    return rules->hash;
}

const struct rule *rules_get(const Rules *rules, const char *id)
{
    const struct rule *rule = g_hash_table_lookup(rules->by_id, id);
    g_assert(rule);
    return rule;
}

static const char *value_of(const struct fact *facts, const char *name)
{
    while (facts->name && strcmp(facts->name, name) != 0)
        facts++;
    return facts->value;
}

// A test of a fact that is not given passes.
static bool holds(const struct condition *condition, const struct fact *facts)
{
    for (guint i = 0; i < condition->tests->len; i++) {
        const struct test *test = &g_array_index(condition->tests, struct test, i);
        const char *value = value_of(facts, test->fact);
        if (value && pattern_matches(test->pattern, value) != test->must_match)
            return false;
    }
    return true;
}

const struct rule *rules_match(const Rules *rules, const char *occasion, const struct fact *facts)
{
    const struct rule *worst = NULL;
    for (guint i = 0; i < rules->conditions->len; i++) {
        const struct condition *condition = &g_array_index(rules->conditions, struct condition, i);
        if ((!worst || condition->rule->verdict > worst->verdict) &&
            strcmp(condition->occasion, occasion) == 0 && holds(condition, facts))
            worst = condition->rule;
    }
    return worst;
}

static const GRegex *term_pattern(const Rules *rules, const char *term)
{
    const GRegex *pattern = g_hash_table_lookup(rules->terms, term);
    g_assert(pattern);
    return pattern;
}

bool rules_term_matches(const Rules *rules, const char *term, const char *text)
{
    return pattern_matches(term_pattern(rules, term), text);
}

char *rules_term_find(const Rules *rules, const char *term, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(term_pattern(rules, term), text, 0, &match))
        return NULL;
    return g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
}
