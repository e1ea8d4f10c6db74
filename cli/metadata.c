#include "cli/metadata.h"

#include <sys/utsname.h>

#include "cli/jail_tools.h"
#include "common/digest.h"
#include "common/json.h"
#include "sandbox/skill/remote.h"

static json_t *time_now(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *text = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    return json_string(text);
}

static void set(struct run *run, const char *key, json_t *value)
{
    json_object_set_new(run->metadata, key, value);
}

static void describe_setting(struct run *run)
{
    g_autofree char *policy_text = json_dumps(run->policy, JSON_COMPACT | JSON_SORT_KEYS);
    struct sha256 policy_hash = sha256_of(policy_text, strlen(policy_text));
    struct utsname host;
    uname(&host);

    set(run, "format", json_integer(RUN_FORMAT));
    json_object_update_missing(run->metadata, run->prepared.facts);
    set(run, "run_id", json_string(run->id));
    set(run, "policy", json_of_text(run->options->policy));
    set(run, "policy_sha256", json_string(policy_hash.hex));
    set(run, "limited_by", json_string(jail_has_cgroup(&run->jail) ? "cgroup" : "watchdog"));
    set(run, "seed", json_integer((json_int_t)run->options->seed));
    set(run, "version", json_string(SKILLRUN_VERSION));
    set(run, "kernel", json_of_text(host.release));
    set(run, "architecture", json_of_text(host.machine));
    set(run, "system", jail_tools_describe(run->options->rootfs));
    set(run, "options", run_options_to_json(run->options));
    // A URL may hold a password, which the skill's description has left out.
    if (run->options->skill && is_url(run->options->skill) &&
        !g_file_test(run->options->skill, G_FILE_TEST_EXISTS))
        json_object_set(json_object_get(run->metadata, "options"), "skill",
                        json_object_get(json_object_get(run->prepared.facts, "skill"), "source"));
    json_object_update_new(json_object_get(run->metadata, "options"),
                           agent_options_to_json(&run->options->agent));
    set(run, "start_time", time_now());
    for (char **label = run->options->labels; label && *label; label++) {
        g_auto(GStrv) halves = g_strsplit(*label, "=", 2);
        set(run, halves[0], json_of_text(halves[1]));
    }
}

// The first status that is not 0, else 0; null when nothing ran.
static json_t *skill_exit_code(const GPtrArray *steps)
{
    bool any_ended = false;
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        if (step->start_us == 0)
            continue;
        if (step->exit_code != 0 && step->status != STEP_IDLE)
            return json_integer(step->exit_code);
        any_ended = true;
    }
    return any_ended ? json_integer(0) : json_null();
}

static bool save_progress(struct run *run, json_t *end_time, bool is_complete, struct error *err)
{
    const GPtrArray *steps = run->prepared.steps;
    json_t *records = json_array();
    for (guint i = 0; i < steps->len; i++)
        json_array_append_new(records, step_to_record(steps->pdata[i]));

    set(run, "tracer", json_string(run->uses_ptrace ? "ptrace" : "ebpf"));
    set(run, "end_time", end_time);
    set(run, "complete", json_boolean(is_complete));
    set(run, "exit_code", skill_exit_code(steps));
    set(run, "timed_out",
        json_boolean(json_array_has_string(run->limits_hit, "wall_time_s") ||
                     json_array_has_string(run->limits_hit, "step_time_s")));
    set(run, "interrupted", json_boolean(run->is_interrupted));
    set(run, "stopped", json_of_text(run->stop_reason));
    set(run, "background", json_string(run->background));
    set(run, "lost", json_incref(run->lost));
    set(run, "limits", json_incref(json_object_get(run->policy, "limits")));
    set(run, "limits_hit", json_incref(run->limits_hit));
    set(run, "steps", records);
    return json_save_at(run->directory.fd, "metadata.json", run->metadata, err);
}

bool metadata_begin(struct run *run, struct error *err)
{
    describe_setting(run);
    if (!save_progress(run, json_null(), false, err) ||
        !json_save_at(run->directory.fd, "policy.json", run->policy, err))
        return false;
    const char *name;
    json_t *document;
    json_object_foreach (run->prepared.documents, name, document)
        if (!json_save_at(run->directory.fd, name, document, err))
            return false;
    return true;
}

static bool has_lost_anything(const struct run *run)
{
    const char *kind;
    json_t *count;
    json_object_foreach (run->lost, kind, count)
        if (json_integer_value(count) != 0)
            return true;
    return false;
}

bool metadata_finish(struct run *run, const struct error *trouble, struct error *err)
{
    if (trouble)
        set(run, "error", json_of_text(trouble->message));
    bool is_complete = !trouble && !run->is_interrupted && !has_lost_anything(run);
    return save_progress(run, time_now(), is_complete, err);
}
