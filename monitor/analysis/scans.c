#include "common/json.h"
#include "common/table.h"
#include "monitor/analysis/addresses.h"
#include "monitor/analysis/detectors.h"

// How many of each make a sweep, within one step.
enum {
    CREDENTIAL_FOLDERS = 2,
    ADDRESSES = 5,
    PORTS = 5,
    // A script may well look for a development server, or for a free port.
    LOOPBACK_PORTS = 128,
};

struct state {
    const struct inquiry *inquiry;
    GHashTable *members; // "STEP GROUP MEMBER"
    GHashTable *sizes;   // by "STEP GROUP"
};

static void *begin(const struct inquiry *inquiry)
{
    struct state *state = g_new(struct state, 1);
    *state = (struct state){inquiry, text_table_new(g_free, NULL), text_table_new(g_free, NULL)};
    return state;
}

static void end(void *context)
{
    struct state *state = context;
    g_hash_table_unref(state->members);
    g_hash_table_unref(state->sizes);
    g_free(state);
}

// Returns true once, when MEMBER brings the step's GROUP to SIZE different ones.
static bool completes(struct state *state, int step, const char *group, const char *member,
                      unsigned size)
{
    g_autofree char *key = g_strdup_printf("%d %s", step, group);
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(state->sizes, key));
    if (count == size || !g_hash_table_add(state->members, g_strconcat(key, " ", member, NULL)))
        return false;
    g_hash_table_replace(state->sizes, g_steal_pointer(&key), GUINT_TO_POINTER(++count));
    return count == size;
}

static void see_listing(struct state *state, const struct process *process,
                        const struct event *event)
{
    const struct inquiry *inquiry = state->inquiry;
    const struct program *program = process->program;
    if (!decoys_is_credential_folder(inquiry->decoys, event->path))
        return;
    const struct rule *rule = rules_match(
        inquiry->rules, "walk", FACTS({"program", program->name}, {"command", program->command}));
    if (!rule || !completes(state, event->step, rule->id, event->path, CREDENTIAL_FOLDERS))
        return;
    g_autofree char *name = inquiry_short_path(inquiry, event->path);
    json_t *chain = inquiry_raise(inquiry, rule, event->step, NULL, program->name,
                                  "%s listed the folders that hold credentials", program->name);
    chain_add_event(chain, process, event, "read", name);
}

static void raise_sweep(const struct inquiry *inquiry, const struct process *process,
                        const struct event *event, const char *what, const char *last)
{
    json_t *chain =
        inquiry_raise(inquiry, rules_get(inquiry->rules, "scan.network"), event->step, NULL, what,
                      "%s tried many %s, such as %s", process->program->name, what, last);
    chain_add_event(chain, process, event, "call", last);
}

static void see_address(struct state *state, const struct process *process,
                        const struct event *event, const char *ip)
{
    if (rules_term_matches(state->inquiry->rules, "private_address", ip) &&
        completes(state, event->step, "addresses", ip, ADDRESSES))
        raise_sweep(state->inquiry, process, event, "private addresses", ip);
}

static void see_connection(struct state *state, const struct process *process, struct event *event)
{
    const json_t *record = event_record(event);
    const char *ip = json_string_at(record, "ip");
    see_address(state, process, event, ip);
    g_autofree char *port = g_strdup_printf("%lld", json_integer_at(record, "port"));
    bool is_casual =
        ip_is_loopback(ip) && !rules_term_matches(state->inquiry->rules, "service_port", port);
    if (strcmp(event->type, "tcp") != 0)
        return;
    g_autofree char *service = g_strdup_printf("%s port %s", ip, port);
    // A few ports on each of a few neighbours are a sweep too.
    const char *group =
        rules_term_matches(state->inquiry->rules, "private_address", ip) ? "neighbours" : ip;
    if (completes(state, event->step, is_casual ? "loopback" : group, service,
                  is_casual ? LOOPBACK_PORTS : PORTS))
        raise_sweep(state->inquiry, process, event, "ports", service);
}

static void see_deed(void *context, enum deed deed, struct process *process, struct event *event)
{
    struct state *state = context;
    if (deed == DEED_LIST) {
        see_listing(state, process, event);
    } else if (deed == DEED_CONNECT && !*event->path) {
        see_connection(state, process, event);
    } else if (deed == DEED_EXEC) {
        // These are stood in, or are refused their raw socket, so they never connect.
        g_autofree char *ip =
            rules_term_find(state->inquiry->rules, "pinged_address", process->program->command);
        if (ip)
            see_address(state, process, event, ip);
    }
}

const struct detector scans = {begin, see_deed, NULL, end};
