// The keys of a policy's "agent" section.
#include "sandbox/agent/guard.h"
#include "sandbox/policy/keys.h"

static bool check_rule(const json_t *value, struct error *err)
{
    return json_is_null(value) || json_object_size(value) > 0 ||
           failure(err, "must be an object with a \"tool\" or an \"input\", or null");
}

static bool check_pattern(const json_t *value, struct error *err)
{
    g_autoptr(GRegex) regex =
        check_text(value, err) ? guard_compile(json_string_value(value), err) : NULL;
    return regex != NULL;
}

const struct policy_key agent_policy_keys[] = {
    {"agent", check_object},
    {"agent.requests", check_count},
    {"agent.tokens", check_count},
    {"agent.failures", check_count},
    {"agent.guard", check_object},
    {"agent.guard.*", check_rule},
    {"agent.guard.*.tool", check_pattern},
    {"agent.guard.*.input", check_pattern},
    {0},
};
