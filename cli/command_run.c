#include "cli/command.h"
#include "cli/run.h"
#include "cli/variants.h"

static int run_main(char **argv, const struct identity *identity, struct error *err)
{
    auto_run_options options = {0};
    if (!run_options_parse(&options, argv, err) || !agent_options_recall(&options, identity, err))
        return -1;
    return options.variants ? run_variants(&options, identity, err)
                            : run_skill(&options, identity, NULL, err);
}

const struct command run_command = {
    .name = "run",
    .operands = "SKILL | [SKILL] -- COMMAND...",
    .summary = "Run a skill's steps, or one command, in the jail, and give a verdict.",
    .examples = "  sudo skillrun --policy strict ./my-skill\n"
                "  sudo skillrun --allow api.example.test --out ./run ./my-skill\n"
                "  sudo --preserve-env=ANTHROPIC_API_KEY skillrun --agent claude ./my-skill\n"
                "  sudo skillrun ./my-skill -- python3 scripts/build.py --all\n",
    .main = run_main,
};
