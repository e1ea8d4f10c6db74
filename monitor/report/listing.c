#include "monitor/report/listing.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <seccomp.h>

#include "monitor/report/document.h"
#include "monitor/report/facts.h"
#include "monitor/report/tally.h"
#include "monitor/report/wording.h"

enum { ADDRESS_BYTES = 8 << 20, LONGEST_BODY = 200 };

// Kinds that stand for several. A record's own kind, and an event's call, select it too.
static const struct {
    const char *name;
    const char *members;
} groups[] = {
    {"process", " fork thread exec exit signal signalled "},
    {"file", " open read write copy list create truncate rename link symlink remove mode attribute "
             "chdir "},
    {"network", " socket bind listen accept connect shutdown dns http tcp udp "},
    {"plumbing", " pipe dup other "},
};

struct listing {
    struct screen *screen;
    Evidence *evidence;
    const struct filter *filter;
    bool as_json;
    GHashTable *programs; // by pid, its latest program's name
    GHashTable *chosen;   // the pids that are running a program that the filter names
    Tally *addresses;     // of the hosts that the filter names
    double start;
    json_int_t shown, hidden;
};

bool filter_is_set(const struct filter *filter)
{
    return filter->steps || filter->processes || filter->kinds || filter->paths || filter->hosts;
}

void filter_clear(struct filter *filter)
{
    char **lists[] = {filter->steps, filter->processes, filter->kinds, filter->paths,
                      filter->hosts};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
}

static bool has_word(const char *words, const char *word)
{
    const char *found = *word ? strstr(words, word) : NULL;
    for (; found; found = strstr(found + 1, word))
        if (found > words && found[-1] == ' ' && found[strlen(word)] == ' ')
            return true;
    return false;
}

static bool is_known_kind(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if (g_str_equal(kind, groups[i].name) || has_word(groups[i].members, kind))
            return true;
    return has_word(" all denied ", kind) || seccomp_syscall_resolve_name(kind) != __NR_SCMP_ERROR;
}

bool filter_check(const struct filter *filter, struct error *err)
{
    for (char **step = filter->steps; step && *step; step++)
        if (!g_ascii_string_to_unsigned(*step, 10, 0, G_MAXINT, NULL, NULL))
            return failure(err, "--step %s: must be a step's number", *step);
    for (char **kind = filter->kinds; kind && *kind; kind++)
        if (!is_known_kind(*kind)) {
            error_set(err, 0, "--kind %s: there is no such kind", *kind);
            return with_remedy(err, "give process, file, network, denied, all, a syscall's name, "
                                    "or a kind such as exec, read, write, dns or http");
        }
    return true;
}

static bool lists_number(char *const *values, int number)
{
    for (char *end; *values; values++)
        if (g_ascii_strtoll(*values, &end, 10) == number && end > *values && !*end)
            return true;
    return false;
}

static bool matches_who(const struct listing *listing, int step, int pid)
{
    const struct filter *filter = listing->filter;
    return (!filter->steps || lists_number(filter->steps, step)) &&
           (!filter->processes || lists_number(filter->processes, pid) ||
            g_hash_table_contains(listing->chosen, GINT_TO_POINTER(pid)));
}

// FAMILY is the group that the record is in whatever its kind, or NULL.
static bool matches_kind(char *const *wanted, const char *kind, const char *call,
                         const char *family, bool is_denied)
{
    if (!wanted)
        return true;
    for (; *wanted; wanted++) {
        if (g_str_equal(*wanted, kind) || g_str_equal(*wanted, call) ||
            g_str_equal(*wanted, "all") || (is_denied && g_str_equal(*wanted, "denied")))
            return true;
        for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
            if (g_str_equal(*wanted, groups[i].name) &&
                (family ? g_str_equal(family, *wanted) : has_word(groups[i].members, kind)))
                return true;
    }
    return false;
}

static bool matches_path(const struct listing *listing, const char *path)
{
    const char *home = jail_fact(listing->evidence, "home");
    for (char **wanted = listing->filter->paths; *path && *wanted; wanted++) {
        bool is_in_home = **wanted == '~' && g_str_has_prefix(path, home);
        const char *pattern = *wanted + is_in_home;
        const char *rest = path + (is_in_home ? strlen(home) : 0);
        const char *found = strstr(rest, pattern);
        if ((found && (!is_in_home || found == rest)) || fnmatch(pattern, rest, 0) == 0)
            return true;
    }
    return false;
}

static bool matches_host(char *const *wanted, const char *host)
{
    size_t length = strlen(host);
    for (; *wanted; wanted++) {
        size_t tail = strlen(*wanted);
        if (fnmatch(*wanted, host, FNM_CASEFOLD) == 0 ||
            (length > tail && host[length - tail - 1] == '.' &&
             g_ascii_strcasecmp(host + length - tail, *wanted) == 0))
            return true;
    }
    return false;
}

static bool is_internet_socket(const struct event *event)
{
    return g_str_equal(event->type, "tcp") || g_str_equal(event->type, "udp");
}

static bool has_second_object(const struct event *event)
{
    return has_word(" copy rename link symlink ", event->kind);
}

static bool event_has_path(const struct listing *listing, struct event *event)
{
    if (matches_path(listing, event->path))
        return true;
    if (g_str_equal(event->kind, "exec"))
        return matches_path(listing, json_string_at(event_record(event), "script"));
    return has_second_object(event) &&
           matches_path(listing,
                        json_string_at(json_object_get(event_record(event), "to"), "path"));
}

static bool event_has_host(const struct listing *listing, struct event *event)
{
    const char *ip = is_internet_socket(event) ? json_string_at(event_record(event), "ip") : "";
    return *ip && (tally_has(listing->addresses, ip) || matches_host(listing->filter->hosts, ip));
}

static bool event_matches(const struct listing *listing, struct event *event)
{
    const struct filter *filter = listing->filter;
    return matches_who(listing, event->step, event->pid) &&
           matches_kind(filter->kinds, event->kind, event->call,
                        is_internet_socket(event) ? "network" : NULL, event->is_denied) &&
           (!filter->paths || event_has_path(listing, event)) &&
           (!filter->hosts || event_has_host(listing, event));
}

static bool exchange_matches(const struct listing *listing, const struct exchange *exchange)
{
    const struct filter *filter = listing->filter;
    return !filter->paths && matches_who(listing, exchange->step, exchange->pid) &&
           matches_kind(filter->kinds, exchange->kind, "", NULL,
                        g_str_equal(exchange->action, "refused")) &&
           (!filter->hosts || matches_host(filter->hosts, exchange->host) ||
            matches_host(filter->hosts, exchange->ip));
}

// A child has its parent's program until it starts its own.
static void follow_programs(struct listing *listing, struct event *event)
{
    void *pid = GINT_TO_POINTER(event->pid);
    const char *name = NULL;
    if (g_str_equal(event->kind, "fork") && event->ret > 0) {
        name = g_hash_table_lookup(listing->programs, pid);
        pid = GINT_TO_POINTER((int)event->ret);
    } else if (g_str_equal(event->kind, "exec") && event->ret == 0) {
        name = program_name(event_record(event));
    }
    if (!name)
        return;
    char **wanted = listing->filter->processes;
    if (wanted && g_strv_contains((const char *const *)wanted, name))
        g_hash_table_add(listing->chosen, pid);
    else
        g_hash_table_remove(listing->chosen, pid);
    g_hash_table_insert(listing->programs, pid, g_strdup(name));
}

static void append_object(GString *text, const json_t *object)
{
    if (json_object_get(object, "ip")) {
        g_autofree char *address =
            address_text(json_string_at(object, "ip"), json_integer_at(object, "port"));
        g_string_append(text, address);
    } else if (json_object_get(object, "path")) {
        g_string_append(text, json_string_at(object, "path"));
    } else if (json_object_get(object, "obj")) {
        g_string_append_printf(text, "%s:[%s]", json_string_at(object, "type"),
                               json_string_at(object, "obj"));
    }
}

static void append_detail(GString *text, const json_t *record)
{
    static const char *const asides[] = {"access", "mode", "signal"};
    if (count_at(record, "argv") > 0)
        for_each_item (word, json_object_get(record, "argv"))
            g_string_append_printf(text, "%s%s", word_index ? " " : "",
                                   json_is_string(word) ? json_string_value(word) : "");
    else
        append_object(text, record);
    if (json_object_get(record, "to")) {
        g_string_append(text, " → ");
        append_object(text, json_object_get(record, "to"));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(asides); i++)
        if (*json_string_at(record, asides[i]))
            g_string_append_printf(text, "%s(%s)", text->len ? " " : "",
                                   json_string_at(record, asides[i]));
    if (json_object_get(record, "data"))
        g_string_append_printf(text, " \"%s\"", json_string_at(record, "data"));
}

// Nothing is cut here: the line is evidence, and a pager or grep may be reading it.
static void start_line(struct listing *listing, char log, int64_t seq, double ts, int step, int pid)
{
    if (listing->shown++ == 0) {
        screen_put(listing->screen, INK_DIM, "seq        time step    pid program      what");
        screen_end_line(listing->screen);
    }
    const char *program = g_hash_table_lookup(listing->programs, GINT_TO_POINTER(pid));
    screen_putf(listing->screen, INK_DIM, "%c%-6" PRId64 " %7.3f %4d %6d ", log, seq,
                ts - listing->start, step, pid);
    int column = listing->screen->column;
    screen_put(listing->screen, INK_PLAIN, program ? program : "?");
    screen_tab(listing->screen, column + 13);
}

static void print_event(struct listing *listing, struct event *event)
{
    g_autoptr(GString) detail = g_string_new(NULL);
    // Reads are most of a large run, and need no more than the cheap members.
    if (*event->path && !*event->type && has_word(" open read list ", event->kind))
        g_string_printf(detail, *event->access ? "%s (%s)" : "%s%s", event->path, event->access);
    else
        append_detail(detail, event_record(event));
    if (*event->error)
        g_string_append_printf(detail, " %s", event->error);
    else if (has_word(" fork exit read write copy ", event->kind))
        g_string_append_printf(detail, " = %" PRId64, event->ret);

    start_line(listing, 'e', event->seq, event->ts, event->step, event->pid);
    screen_putf(listing->screen, INK_BOLD, "%-7s ",
                g_str_equal(event->kind, "other") ? event->call : event->kind);
    screen_put(listing->screen, INK_PLAIN, g_strchug(detail->str));
    if (event->is_denied)
        screen_put(listing->screen, INK_RED, " (refused)");
    screen_end_line(listing->screen);
}

static void list_event(struct event *event, void *context)
{
    struct listing *listing = context;
    if (listing->start == 0)
        listing->start = event->ts;
    follow_programs(listing, event);
    if (ferror(listing->screen->out) || !event_matches(listing, event))
        return;
    // Noise that was asked for by its path, or by a kind that is nothing else, is not noise.
    const struct filter *filter = listing->filter;
    bool is_asked_for = filter->paths ||
                        (filter->kinds && !has_word(" open read list connect exec ", event->kind) &&
                         g_strv_contains((const char *const *)filter->kinds, event->kind));
    if (listing->as_json)
        document_print_line(listing->screen->out, event->line, event->length);
    else if (!filter->keeps_noise && !is_asked_for && is_noise(event))
        listing->hidden++;
    else
        print_event(listing, event);
}

static void list_exchange(const struct exchange *exchange, void *context)
{
    struct listing *listing = context;
    struct screen *screen = listing->screen;
    if (ferror(screen->out) || !exchange_matches(listing, exchange))
        return;
    if (listing->as_json) {
        json_dumpf(exchange->record, screen->out,
                   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(16));
        fputc('\n', screen->out);
        return;
    }
    g_autofree char *address = address_text(exchange->host, exchange->port);
    start_line(listing, 'n', exchange->seq, exchange->ts, exchange->step, exchange->pid);
    screen_putf(screen, INK_BLUE, "%-7s ", exchange->kind);
    if (*exchange->url)
        screen_putf(screen, INK_PLAIN, "%s %s", exchange->method, exchange->url);
    else if (g_str_equal(exchange->kind, "dns"))
        screen_putf(screen, INK_PLAIN, "%s %s", json_string_at(exchange->record, "query_type"),
                    exchange->host);
    else
        screen_put(screen, INK_PLAIN, address);
    screen_putf(screen, INK_DIM, " (%s)", exchange->action);
    json_int_t size = json_integer_at(exchange->record, "body_size");
    json_auto_t *body = json_of_start(json_string_at(exchange->record, "body"), LONGEST_BODY);
    if (size > 0)
        screen_putf(screen, INK_PLAIN, " %lld byte%s", size, plural(size));
    if (json_string_length(body) > 0)
        screen_putf(screen, INK_PLAIN, " \"%s\"", json_string_value(body));
    screen_end_line(screen);
}

static void note_address(const struct exchange *exchange, void *context)
{
    struct listing *listing = context;
    if (!g_str_equal(exchange->kind, "dns") && matches_host(listing->filter->hosts, exchange->host))
        tally_add(listing->addresses, exchange->ip, 1);
}

void listing_print(struct screen *screen, Evidence *evidence, const struct filter *filter,
                   bool as_json)
{
    g_autoptr(GHashTable) programs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(Tally) addresses = tally_new(ADDRESS_BYTES);
    struct listing listing = {screen, evidence, filter, as_json, programs, chosen, addresses};
    screen->width = 0;
    if (filter->hosts)
        evidence_each_exchange(evidence, note_address, &listing);
    evidence_each_event(evidence, list_event, &listing);
    evidence_each_exchange(evidence, list_exchange, &listing);
    if (as_json || (listing.shown > 0 && listing.hidden == 0))
        return;
    if (listing.hidden > 0)
        screen_putf(screen, INK_DIM, "%lld event%s of loader noise hidden; --all shows them",
                    listing.hidden, plural(listing.hidden));
    else
        screen_put(screen, INK_DIM, "nothing matches");
    screen_end_line(screen);
}
