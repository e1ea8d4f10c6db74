#include "cli/prepare.h"

#include "sandbox/home/home.h"

bool prepare_start(struct preparation *prepared, const struct run_options *options,
                   const json_t *policy, const struct identity *identity, struct error *err)
{
    (void)identity;
    struct home_request request = {.seed = options->seed, .policy = policy};
    auto_home home = {0};
    if (!home_build(&home, &request, err))
        return false;
    prepared->files = g_steal_pointer(&home.files);
    prepared->environment = g_steal_pointer(&home.environment);
    prepared->host_name = g_strdup(home.host_name);
    prepared->documents = json_pack("{s:O}", "decoys.json", home.decoys);
    prepared->facts =
        json_pack("{s:s, s:n, s:O}", "skill_name", "command", "skill_sha256", "jail", home.facts);
    prepared->steps = step_list_new();
    struct step *step = g_new(struct step, 1);
    *step = (struct step){.id = 1,
                          .source = g_strdup("command line"),
                          .origin = ORIGIN_INSTRUCTED,
                          .command = options->command ? g_strjoinv(" ", options->command) : NULL,
                          .argv = g_strdupv(options->command),
                          .cwd = g_strdup(home.project)};
    g_ptr_array_add(prepared->steps, step);
    return true;
}

bool prepare_finish(struct preparation *prepared, struct error *err)
{
    (void)prepared, (void)err;
    return true;
}

bool prepare_more(struct preparation *prepared, int news_fd, struct error *err)
{
    (void)prepared, (void)news_fd, (void)err;
    return true;
}

void preparation_clear(struct preparation *prepared)
{
    worker_stop(&prepared->planner);
    g_clear_pointer(&prepared->files, tree_free);
    g_clear_pointer(&prepared->steps, g_ptr_array_unref);
    g_clear_pointer(&prepared->environment, g_strfreev);
    g_clear_pointer(&prepared->host_name, g_free);
    g_clear_pointer(&prepared->facts, json_decref);
    g_clear_pointer(&prepared->documents, json_decref);
}
