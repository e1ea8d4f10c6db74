#include "cli/agent_options.h"

#include "cli/run_options.h"
#include "cli/stored_run.h"
#include "common/agents.h"
#include "common/json.h"

// One argument of a program can be no longer.
enum { LONGEST_PROMPT = 128 * 1024 - 1 };

GOptionEntry *agent_option_entries(struct agent_options *options)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"agent", 0, 0, one, &options->name, "Let this agent's CLI use the skill", "claude"},
        {"prompt", 0, 0, one, &options->prompt, "What the agent is asked (default: /NAME)", "TEXT"},
        {"model", 0, 0, one, &options->model, "The agent's model", "NAME"},
        {"key-pool", 0, 0, one, &options->key_pool, "The model's keys, one a line", "FILE"},
        {"guard", 0, 0, G_OPTION_ARG_NONE, &options->guard,
         "Refuse the tool calls that the policy's agent.guard matches", NULL},
        {"replay", 0, 0, one, &options->replay, "Serve a stored run's model replies again", "RUN"},
        {0},
    };
    return g_memdup2(entries, sizeof entries);
}

void agent_options_clear(struct agent_options *options)
{
    g_free(options->name);
    g_free(options->prompt);
    g_free(options->model);
    g_free(options->replay);
    g_free(options->key_pool);
}

bool agent_options_check(const struct run_options *options, struct error *err)
{
    const struct agent_options *agent = &options->agent;
    if (!agent->name && !agent->replay)
        return !(agent->prompt || agent->model || agent->key_pool || agent->guard) ||
               failure(err, "--prompt, --model, --key-pool and --guard need --agent claude");
    json_auto_t *profile = agent->name ? agent_profile(agent->name) : NULL;
    if (agent->name && !profile)
        return failure(err, "--agent %s: this release has only claude", agent->name);
    if (options->command)
        return failure(err, "an agent and a command after \"--\" cannot share a run");
    if (agent->prompt && (!*agent->prompt || strlen(agent->prompt) > LONGEST_PROMPT))
        return failure(err, "--prompt must have from 1 to %d bytes", LONGEST_PROMPT);
    return true;
}

static bool read_stored_task(int channel, void *context, struct error *err)
{
    const struct stored_run *run = context;
    json_auto_t *metadata = stored_run_confine(run, RUN_READ_ONLY, err)
                                ? json_load_at(run->fd, "metadata.json", err)
                                : NULL;
    if (!metadata)
        return false;
    const json_t *given = json_object_get(metadata, "options");
    json_auto_t *profile = agent_profile(json_string_at(given, "agent"));
    if (!profile)
        return failure(err, "that run had no agent");
    return channel_send(
        channel,
        json_pack("{s:O, s:I}", "options", given, "seed", json_integer_at(metadata, "seed")), NULL,
        err);
}

static void take_unless_given(char **option, const json_t *stored, const char *name)
{
    if (!*option)
        *option = json_to_text(json_object_get(stored, name));
}

bool agent_options_recall(struct run_options *options, const struct identity *identity,
                          struct error *err)
{
    struct agent_options *agent = &options->agent;
    if (!agent->replay)
        return true;
    auto_stored_run run = {0};
    auto_worker reader = {0};
    json_auto_t *task = NULL;
    if (!stored_run_open(&run, agent->replay, identity, err) ||
        !worker_start(&reader, "replay", read_stored_task, &run, FD_LIST(run.fd), err) ||
        !(task = worker_receive(&reader, NULL, err)))
        return with_context(err, "--replay %s", agent->replay);
    const json_t *stored = json_object_get(task, "options");
    take_unless_given(&agent->name, stored, "agent");
    take_unless_given(&agent->prompt, stored, "prompt");
    take_unless_given(&agent->model, stored, "model");
    take_unless_given(&options->skill, stored, "skill");
    agent->guard |= json_is_true(json_object_get(stored, "guard"));
    options->seed = (uint64_t)json_integer_at(task, "seed");
    return judge_options_check_skill(&options->judge, options->skill, err);
}

json_t *agent_options_to_json(const struct agent_options *options)
{
    if (!options->name)
        return json_object();
    return json_pack("{s:o, s:o, s:o, s:b, s:o}", "agent", json_of_text(options->name), "prompt",
                     json_of_text(options->prompt), "model", json_of_text(options->model), "guard",
                     options->guard, "replay", json_of_text(options->replay));
}
