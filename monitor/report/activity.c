#include "monitor/report/activity.h"

#include <errno.h>

#include "monitor/report/document.h"
#include "monitor/report/tally.h"

enum {
    TALLY_BYTES = 2 << 20,
    MOST_ITEMS = 100,
    LONGEST_TEXT = 300,
    OUTPUT_TAIL_BYTES = 4096,
    // What a shell, or env, exits with when it finds no program or no interpreter.
    EXIT_NOT_FOUND = 127,
};

struct activity {
    const Evidence *evidence;
    json_int_t events, exchanges, processes;
    Tally *programs, *missing, *refused;
    Tally *contacts; // "HOST:PORT (ACTION)" of each exchange but those of DNS
    Tally *lookups;  // names asked of DNS
    Tally *connects; // "IP:PORT" of each connect call
    Tally *served;   // the hosts and "IP:PORT"s that an exchange accounts for
    // By pid, the program that a process last looked for in vain.
    GHashTable *sought;
};

Activity *activity_new(const Evidence *evidence)
{
    Activity *activity = g_new(Activity, 1);
    *activity = (Activity){
        .evidence = evidence,
        .programs = tally_new(TALLY_BYTES),
        .missing = tally_new(TALLY_BYTES),
        .refused = tally_new(TALLY_BYTES),
        .contacts = tally_new(TALLY_BYTES),
        .lookups = tally_new(TALLY_BYTES),
        .connects = tally_new(TALLY_BYTES),
        .served = tally_new(2 * (size_t)TALLY_BYTES),
        .sought = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return activity;
}

void activity_free(Activity *activity)
{
    Tally *tallies[] = {activity->programs, activity->missing, activity->refused,
                        activity->contacts, activity->lookups, activity->connects,
                        activity->served};
    for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
        tally_free(tallies[i]);
    g_hash_table_unref(activity->sought);
    g_free(activity);
}

static void see_exec(Activity *activity, struct event *event)
{
    void *pid = GINT_TO_POINTER(event->pid);
    if (event->ret == -ENOENT) {
        g_hash_table_insert(activity->sought, pid, g_path_get_basename(event->path));
    } else if (event->ret == 0) {
        g_hash_table_remove(activity->sought, pid);
        const json_t *exec = event_record(event);
        tally_add(command_not_found(exec) ? activity->missing : activity->programs,
                  program_name(exec), 1);
    }
}

static void see_exit(Activity *activity, const struct event *event)
{
    const char *sought = g_hash_table_lookup(activity->sought, GINT_TO_POINTER(event->pid));
    if (sought && event->ret == EXIT_NOT_FOUND)
        tally_add(activity->missing, sought, 1);
    g_hash_table_remove(activity->sought, GINT_TO_POINTER(event->pid));
    activity->processes++;
}

// A resolver connects a UDP socket to each answer only to rank them, so those are left out.
static void see_connect(Activity *activity, const json_t *record)
{
    if (!string_is(record, "type", "tcp") || !json_object_get(record, "ip"))
        return;
    g_autofree char *address =
        address_text(json_string_at(record, "ip"), json_integer_at(record, "port"));
    tally_add(activity->connects, address, 1);
}

void activity_see_event(Activity *activity, struct event *event)
{
    activity->events++;
    // Other refusals tell a program that a call does not exist, so that it falls back.
    if (event->is_denied && event->ret == -EPERM)
        tally_add(activity->refused, event->call, 1);
    else if (g_str_equal(event->kind, "exec"))
        see_exec(activity, event);
    else if (g_str_equal(event->kind, "exit"))
        see_exit(activity, event);
    else if (g_str_equal(event->kind, "connect"))
        see_connect(activity, event_record(event));
}

void activity_see_exchange(Activity *activity, const struct exchange *exchange)
{
    activity->exchanges++;
    g_autofree char *endpoint = address_text(exchange->ip, exchange->port);
    tally_add(activity->served, endpoint, 1);
    if (g_str_equal(exchange->kind, "dns")) {
        g_autofree char *name = g_ascii_strdown(exchange->host, -1);
        tally_add(activity->lookups, name, 1);
        return;
    }
    g_autofree char *address = address_text(exchange->host, exchange->port);
    g_autofree char *contact = g_strdup_printf("%s (%s)", address, exchange->action);
    tally_add(activity->contacts, contact, 1);
    tally_add(activity->served, exchange->host, 1);
}

static void add_unserved(Tally *all, const Tally *some, const Tally *served, const char *suffix)
{
    all->is_full |= some->is_full;
    for (guint i = 0; i < some->entries->len; i++) {
        const struct tally_entry *entry = some->entries->pdata[i];
        g_autofree char *name = g_strconcat(entry->name, suffix, NULL);
        if (!tally_has(served, entry->name))
            tally_add(all, name, entry->count);
    }
}

static json_t *list_addresses(const Activity *activity)
{
    g_autoptr(Tally) all = tally_new(4 * (size_t)TALLY_BYTES);
    add_unserved(all, activity->contacts, activity->served, "");
    add_unserved(all, activity->lookups, activity->served, " (looked up)");
    add_unserved(all, activity->connects, activity->served, "");
    return tally_to_json(all, MOST_ITEMS);
}

// Folders are counted, but only named when they are all that there is.
static void name_changes(const Evidence *evidence, bool folders, json_t *items)
{
    for (const char *const *kind = change_kinds; *kind; kind++)
        for_each_item (entry, json_object_get(evidence->changes, *kind)) {
            const char *path = json_string_at(entry, "path");
            if (json_array_size(items) == MOST_ITEMS)
                return;
            if (string_is(entry, "type", "directory") != folders)
                continue;
            g_autofree char *name = g_strconcat(*path == '/' ? "" : "~/", path, NULL);
            json_array_append_new(items,
                                  json_pack("{s:o, s:s}", "name", json_of_start(name, LONGEST_TEXT),
                                            "change", *kind));
        }
}

static json_t *list_files(const Evidence *evidence)
{
    json_t *files = json_object();
    size_t total = 0;
    for (const char *const *kind = change_kinds; *kind; kind++) {
        size_t count = count_at(evidence->changes, *kind);
        json_object_set_new(files, *kind, json_integer((json_int_t)count));
        total += count;
    }
    json_t *items = json_array();
    name_changes(evidence, false, items);
    name_changes(evidence, true, items);
    json_object_set_new(files, "total", json_integer((json_int_t)total));
    json_object_set_new(files, "items", items);
    return files;
}

static json_t *output_tail(const Evidence *evidence, const json_t *step)
{
    struct output_span span = step_output_span(step);
    return output_between(evidence, MAX(span.start, span.end - OUTPUT_TAIL_BYTES), span.end);
}

static json_t *last_line_printed(const Evidence *evidence, const json_t *step)
{
    json_auto_t *tail = output_tail(evidence, step);
    g_autofree char *text = g_strchomp(g_strdup(json_string_value(tail)));
    const char *newline = strrchr(text, '\n');
    return json_of_start(newline ? newline + 1 : text, LONGEST_TEXT);
}

static json_t *list_steps(const Evidence *evidence)
{
    json_t *steps = json_array();
    for_each_item (step, json_object_get(evidence->metadata, "steps")) {
        json_t *brief = json_pack(
            "{s:I, s:o, s:s, s:O?}", "id", json_integer_at(step, "id"), "command",
            json_of_start(json_string_at(step, "command"), LONGEST_TEXT), "status",
            json_string_at(step, "status"), "exit_code", json_object_get(step, "exit_code"));
        if (string_is(step, "status", "failed"))
            json_object_set_new(brief, "last_line", last_line_printed(evidence, step));
        json_array_append_new(steps, brief);
    }
    return steps;
}

// Null unless the run was of one command.
static json_t *command_output(const Evidence *evidence)
{
    const json_t *step = evidence_step(evidence, 1);
    if (count_at(json_object_get(evidence->metadata, "options"), "command") == 0 || !step)
        return json_null();
    struct output_span span = step_output_span(step);
    return json_pack("{s:o, s:b}", "tail", output_tail(evidence, step), "is_cut",
                     span.end - span.start > OUTPUT_TAIL_BYTES);
}

// So that an empty list is not taken to mean that nothing happened.
static void mark_damage(const Evidence *evidence, json_t *summary)
{
    static const char *const sources[][2] = {{"programs", "events.jsonl"},
                                             {"refused_calls", "events.jsonl"},
                                             {"addresses", "network.jsonl"},
                                             {"files", "filesystem_changes.json"}};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (json_object_get(evidence->damage, sources[i][1]))
            json_object_set_new(json_object_get(summary, sources[i][0]), "is_damaged", json_true());
}

json_t *activity_to_json(const Activity *activity)
{
    const Evidence *evidence = activity->evidence;
    json_t *summary = json_pack(
        "{s:s, s:I, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "policy",
        json_string_at(evidence->metadata, "policy"), "events", activity->events, "exchanges",
        activity->exchanges, "processes", activity->processes, "steps", list_steps(evidence),
        "output", command_output(evidence), "programs",
        tally_to_json(activity->programs, MOST_ITEMS), "missing_programs",
        tally_to_json(activity->missing, MOST_ITEMS), "files", list_files(evidence), "addresses",
        list_addresses(activity), "refused_calls", tally_to_json(activity->refused, MOST_ITEMS));
    mark_damage(evidence, summary);
    return summary;
}
