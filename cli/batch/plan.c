// Rows become tasks. A task is its row with "path" or "error", and with
//   key     which names it in every shard and in every later batch over the same input
//   dir     the run directory that it asks for
//   spread  the number that decides its shard
//   order   its place among the tasks of all shards
#include <fcntl.h>

#include "cli/batch/batch.h"
#include "common/io.h"
#include "monitor/report/batch_results.h"
#include "monitor/report/document.h"
#include "sandbox/skill/remote.h"
#include "sandbox/skill/text.h"

struct planning {
    const struct batch *batch;
    int rows_fd, tasks_fd;
    GHashTable *keys;        // how often each row, and each wish for a skill, has been seen
    GHashTable *directories; // those asked for so far
    struct key inputs;       // of the rows so far
    json_int_t unplaced;     // earlier tasks whose skills were never found
    json_int_t order;
    char *indexed_url; // neighbours mostly share a source
    json_t *index;
};

static const json_t *index_for(struct planning *planning, const json_t *row)
{
    if (g_strcmp0(planning->indexed_url, json_string_at(row, "url")) != 0) {
        g_free(planning->indexed_url);
        json_decref(planning->index);
        planning->indexed_url = g_strdup(json_string_at(row, "url"));
        planning->index = source_index(planning->batch, row);
    }
    return planning->index;
}

enum likeness { UNLIKE, ONLY_ONE, BY_PLAIN_NAME, BY_STATED_NAME, BY_FOLDER_NAME, BY_PLACE };

static enum likeness likeness(const json_t *task, const json_t *skill, bool is_alone)
{
    const char *name = json_string_at(task, "skill_name");
    const char *folder = json_string_at(skill, "folder");
    const char *wanted = json_string_at(task, "folder");
    // A forge's zip has one folder at its top.
    const char *below_top = strchr(folder, '/');
    if (*wanted &&
        (g_str_equal(folder, wanted) || (below_top && g_str_equal(below_top + 1, wanted))))
        return BY_PLACE;
    if (g_str_equal(file_name_of(folder), name))
        return BY_FOLDER_NAME;
    if (string_is(skill, "name", name))
        return BY_STATED_NAME;
    if (g_ascii_strcasecmp(file_name_of(folder), name) == 0)
        return BY_PLAIN_NAME;
    return is_alone && !below_top ? ONLY_ONE : UNLIKE;
}

static bool is_beneath_wanted(const json_t *task, const json_t *skill)
{
    const char *folder = json_string_at(skill, "folder");
    const char *wanted = json_string_at(task, "folder");
    const char *below_top = strchr(folder, '/');
    return *wanted &&
           (path_is_within(folder, wanted) || (below_top && path_is_within(below_top + 1, wanted)));
}

// Of several that are as like, a row that is repeated takes the next.
static const json_t *find_skill(const json_t *task, const json_t *skills, unsigned repeat)
{
    g_autoptr(GPtrArray) best = g_ptr_array_new();
    int most = ONLY_ONE;
    for_each_item (skill, skills) {
        int like = (int)likeness(task, skill, json_array_size(skills) == 1);
        // A namesake elsewhere counts only if nothing fits where the URL points.
        if (like != UNLIKE && is_beneath_wanted(task, skill))
            like += BY_PLACE;
        if (like > most)
            g_ptr_array_set_size(best, 0);
        if (like >= most)
            g_ptr_array_add(best, (json_t *)skill);
        most = MAX(most, like);
    }
    return best->len ? best->pdata[repeat % best->len] : NULL;
}

static void locate(struct planning *planning, json_t *task, unsigned repeat)
{
    const json_t *index = index_for(planning, task);
    const json_t *skill = json_object_get(task, "skill");
    if (!skill)
        skill = find_skill(task, json_object_get(index, "skills"), repeat);
    if (skill) {
        json_auto_t *logs = json_of_text(planning->batch->logs.path);
        json_object_set_new(task, "path",
                            json_sprintf("%s/" LOGS_STATE "/%s/%s", json_string_value(logs),
                                         json_string_at(index, "top"),
                                         json_string_at(skill, "folder")));
        if (*json_string_at(index, "commit"))
            json_object_set(task, "commit", json_object_get(index, "commit"));
    } else {
        const char *cause = json_string_at(index, "error");
        const char *lack = json_object_get(task, "is_whole")
                               ? "it holds no skill"
                               : "its source holds no skill of that name";
        json_object_update_new(
            task, json_pack("{s:s, s:b}", "error", *cause ? cause : lack, "unavailable", true));
    }
    g_autofree char *shown = without_credentials(json_string_at(task, "url"));
    json_object_set_new(task, "url", json_string(shown));
    json_object_del(task, "skill");
}

static json_t *name_directory(struct planning *planning, const json_t *task, struct key key)
{
    g_autofree char *risk = plain_component(json_string_at(task, "risk_level"));
    g_autofree char *repo = plain_component(json_string_at(task, "repo_id"));
    g_autofree char *name = plain_component(json_string_at(task, "skill_name"));
    const char *mark = g_strv_contains(batch_result_files, risk) ? "_" : "";
    g_autofree char *wish = g_strdup_printf("%s%s/%s/%s", risk, mark, repo, name);
    return set_add(planning->directories, wish) ? json_string(wish)
                                                : json_sprintf("%s-%.8s", wish, key.hex);
}

static struct key key_of_members(const json_t *task, const char *const *members)
{
    json_t *traits = json_array();
    for (; *members; members++)
        json_array_append_new(traits, json_string(json_string_at(task, *members)));
    return key_of(traits);
}

static unsigned count_earlier(struct planning *planning, struct key key)
{
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(planning->keys, key.hex));
    g_hash_table_insert(planning->keys, g_strdup(key.hex), GUINT_TO_POINTER(count + 1));
    return count;
}

// Lines and inputs are left out, so that a task stays itself when others are added around it.
static struct key identify(struct planning *planning, const json_t *task)
{
    static const char *const members[] = {"skill_name", "repo_id", "risk_level", "prompt",
                                          "path",       "url",     "folder",     NULL};
    struct key first = key_of_members(task, members);
    unsigned repeat = count_earlier(planning, first);
    return repeat ? key_of(json_pack("[s, i]", first.hex, repeat)) : first;
}

// Two skills of one name in one repository may well have different labels.
static unsigned count_namesakes(struct planning *planning, const json_t *task)
{
    static const char *const members[] = {"skill_name", "prompt", "url", "folder", NULL};
    return count_earlier(planning, key_of_members(task, members));
}

// Every shard names every task, so that all agree on which of two that clash has the suffix.
static bool add_task(struct planning *planning, json_t *task, struct error *err)
{
    json_auto_t *unknown = json_pack("{s:s, s:s, s:s}", "skill_name", "unknown", "repo_id",
                                     "unknown", "risk_level", "unknown");
    json_object_update_missing(task, unknown);
    struct key key = identify(planning, task);
    json_t *url = json_object_get(task, "url");
    // The rows of one repository stay together, so that it is fetched once.
    uint32_t spread =
        key_number(url && !json_object_get(task, "is_whole") ? key_of(json_incref(url)) : key);
    json_object_update_new(task, json_pack("{s:s, s:I, s:I}", "key", key.hex, "spread",
                                           (json_int_t)spread, "order", planning->order++));
    if (!json_object_get(task, "error"))
        json_object_set_new(task, "dir", name_directory(planning, task, key));
    // A source that only this shard failed to fetch must show, whichever shard its row falls to.
    bool is_unlisted = json_object_get(task, "is_whole") && !json_object_get(task, "skill");
    if (!shard_has(planning->batch->shard, spread) && !is_unlisted)
        return true;
    if (url)
        locate(planning, task, count_namesakes(planning, task));
    return lines_add(planning->tasks_fd, task, err);
}

static bool add_row(struct planning *planning, json_t *row, struct error *err)
{
    json_auto_t *skills = json_object_get(row, "is_whole")
                              ? json_incref(json_object_get(index_for(planning, row), "skills"))
                              : NULL;
    for_each_item (skill, skills) {
        json_auto_t *task = json_copy(row);
        const char *folder = json_string_at(skill, "folder");
        const char *name = *folder ? file_name_of(folder) : json_string_at(skill, "name");
        json_object_update_new(task, json_pack("{s:O, s:s, s:s*}", "skill", skill, "folder", folder,
                                               "skill_name", *name ? name : NULL));
        if (!add_task(planning, task, err))
            return false;
    }
    return json_array_size(skills) > 0 || add_task(planning, row, err);
}

// Neither what a list is called nor its blank lines make it another.
static void note_row(struct planning *planning, json_t *row)
{
    json_t *traits = json_copy(row);
    json_object_del(traits, "input");
    json_object_del(traits, "line");
    planning->inputs = key_of(json_pack("[s, o]", planning->inputs.hex, traits));
}

static bool plan_rows(struct planning *planning, struct error *err)
{
    g_autoptr(GHashTable) keys = planning->keys =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) directories = planning->directories = set_new();
    g_autoptr(FILE) rows = lines_open(planning->rows_fd, err);
    while (rows) {
        json_auto_t *row = lines_next(rows);
        if (!row)
            return true;
        note_row(planning, row);
        if (!add_row(planning, row, err))
            break;
    }
    return false;
}

static bool plan_again(struct planning *planning, struct error *err)
{
    g_autoptr(GPtrArray) lines = plans_read("/plans", err);
    for (guint i = 0; lines && i < lines->len; i++) {
        json_auto_t *task = json_loads(lines->pdata[i], 0, NULL);
        if (!shard_has(planning->batch->shard, (uint64_t)json_integer_at(task, "spread")))
            continue;
        planning->unplaced += json_object_get(task, "error") != NULL;
        if (!lines_add(planning->tasks_fd, task, err))
            return false;
    }
    return lines != NULL;
}

static bool make_plan(int channel, void *context, struct error *err)
{
    struct planning *planning = context;
    const struct batch *batch = planning->batch;
    return worker_confine(&(struct confinement){batch->identity, batch->logs.state_fd}, err) &&
           (planning->rows_fd < 0 ? plan_again(planning, err) : plan_rows(planning, err)) &&
           channel_send(channel,
                        json_pack("{s:s, s:I}", "inputs", planning->inputs.hex, "unplaced",
                                  planning->unplaced),
                        NULL, err);
}

bool batch_plan(const struct batch *batch, int rows_fd, int tasks_fd, struct error *err)
{
    struct planning planning = {.batch = batch, .rows_fd = rows_fd, .tasks_fd = tasks_fd};
    json_auto_t *done = ask_worker("listing", make_plan, &planning,
                                   FD_LIST(rows_fd, tasks_fd, batch->logs.state_fd), err);
    if (!done)
        return false;
    if (rows_fd >= 0) {
        json_auto_t *heading = json_pack("{s:s}", "inputs", json_string_at(done, "inputs"));
        return logs_save_plan(&batch->logs, heading, tasks_fd, err);
    }
    json_int_t unplaced = json_integer_at(done, "unplaced");
    if (unplaced > 0 && g_strv_contains((const char *const *)batch->only, "error")) {
        struct error note;
        error_set(&note, 0, "tasks that could not be listed or fetched are not tried again (%lld)",
                  unplaced);
        error_set_remedy(&note, "for that, give the inputs as well");
        error_print(&note);
    }
    return true;
}

struct planned {
    json_int_t order;
    char *line;
};

static int compare_order(gconstpointer a, gconstpointer b)
{
    const struct planned *one = a, *other = b;
    return (one->order > other->order) - (one->order < other->order);
}

static bool read_plan(const char *path, GArray *tasks, GHashTable *seen, GHashTable *inputs)
{
    g_autoptr(FILE) plan = fopen(path, "re");
    json_auto_t *heading = plan ? lines_next(plan) : NULL;
    if (!json_object_get(heading, "inputs"))
        return false;
    set_add(inputs, json_string_at(heading, "inputs"));
    for (;;) {
        json_auto_t *task = lines_next(plan);
        if (!task)
            return feof(plan);
        if (!set_add(seen, json_string_at(task, "key")))
            continue;
        struct planned planned = {json_integer_at(task, "order"), json_dumps(task, JSON_COMPACT)};
        g_array_append_val(tasks, planned);
    }
}

GPtrArray *plans_read(const char *folder, struct error *err)
{
    g_autoptr(GDir) plans = g_dir_open(folder, 0, NULL);
    const char *any = plans ? g_dir_read_name(plans) : NULL;
    const char *dash = any ? strrchr(any, '-') : NULL;
    guint64 count = dash ? MAX(g_ascii_strtoull(dash + 1, NULL, 10), 1) : 1;
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(struct planned));
    g_autoptr(GHashTable) seen = set_new();
    g_autoptr(GHashTable) inputs = set_new();
    guint64 index = 0;
    for (; index < count; index++) {
        g_autofree char *path = g_strdup_printf("%s/%lu-of-%lu", folder, index, count);
        if (!read_plan(path, tasks, seen, inputs) || g_hash_table_size(inputs) > 1)
            break;
    }
    g_array_sort(tasks, compare_order);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < tasks->len; i++)
        g_ptr_array_add(lines, g_array_index(tasks, struct planned, i).line);
    if (index == count)
        return g_steal_pointer(&lines);
    // The plan of an earlier batch would leave out the tasks that are new.
    if (g_hash_table_size(inputs) > 1) {
        error_set(err, 0, "shards 0/%lu and %lu/%lu were given different inputs", count, index,
                  count);
        error_set_remedy(err, "run every shard with the same ones; finished runs are kept");
        return NULL;
    }
    error_set(err, 0, "shard %lu/%lu has not listed its tasks", index, count);
    error_set_remedy(err, "run it, or wait for it");
    return NULL;
}
