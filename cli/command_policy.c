#include "cli/command.h"
#include "sandbox/policy/policy.h"

static int print_policy(char **argv, const struct identity *identity, struct error *err)
{
    (void)identity;
    g_auto(GStrv) operands = command_parse(&policy_command, argv, NULL, NULL, 0, 1, err);
    json_auto_t *policy = operands ? policy_load(operands[0] ? operands[0] : "strict", err) : NULL;
    if (!policy)
        return -1;
    json_dumpf(policy, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    putchar('\n');
    return 0;
}

const struct command policy_command = {
    .name = "policy",
    .operands = "[NAME|FILE]",
    .summary = "Check a policy, and print it with all that it inherits.",
    .examples = "  skillrun policy strict\n"
                "  skillrun policy ./team-policy.json\n",
    .main = print_policy,
};
