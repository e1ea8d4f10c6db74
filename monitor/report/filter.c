#include "monitor/report/filter.h"

#include <fnmatch.h>
#include <seccomp.h>

#include "monitor/report/document.h"
#include "monitor/report/tally.h"

enum { ADDRESS_BYTES = 8 << 20 };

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

struct sieve {
    const struct filter *filter;
    const char *home;
    Tally *addresses; // of the hosts that the filter names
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

static bool matches_who(const Sieve *sieve, int step, int pid, const char *program)
{
    const struct filter *filter = sieve->filter;
    return (!filter->steps || lists_number(filter->steps, step)) &&
           (!filter->processes || lists_number(filter->processes, pid) ||
            g_strv_contains((const char *const *)filter->processes, program));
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

static bool matches_path(const Sieve *sieve, const char *path)
{
    const char *home = sieve->home;
    for (char **wanted = sieve->filter->paths; *path && *wanted; wanted++) {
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

static bool event_has_path(const Sieve *sieve, struct event *event)
{
    if (matches_path(sieve, event->path))
        return true;
    if (g_str_equal(event->kind, "exec"))
        return matches_path(sieve, json_string_at(event_record(event), "script"));
    return has_second_object(event) &&
           matches_path(sieve, json_string_at(json_object_get(event_record(event), "to"), "path"));
}

static bool event_has_host(const Sieve *sieve, struct event *event)
{
    const char *ip = is_internet_socket(event) ? json_string_at(event_record(event), "ip") : "";
    return *ip && (tally_has(sieve->addresses, ip) || matches_host(sieve->filter->hosts, ip));
}

bool sieve_passes_event(const Sieve *sieve, struct event *event, const char *program)
{
    const struct filter *filter = sieve->filter;
    return matches_who(sieve, event->step, event->pid, program) &&
           matches_kind(filter->kinds, event->kind, event->call,
                        is_internet_socket(event) ? "network" : NULL, event->is_denied) &&
           (!filter->paths || event_has_path(sieve, event)) &&
           (!filter->hosts || event_has_host(sieve, event));
}

bool sieve_passes_exchange(const Sieve *sieve, const struct exchange *exchange, const char *program)
{
    const struct filter *filter = sieve->filter;
    return !filter->paths && matches_who(sieve, exchange->step, exchange->pid, program) &&
           matches_kind(filter->kinds, exchange->kind, "", NULL,
                        g_str_equal(exchange->action, "refused")) &&
           (!filter->hosts || matches_host(filter->hosts, exchange->host) ||
            matches_host(filter->hosts, exchange->ip));
}

// Noise that was asked for by its path, or by a kind that is nothing else, is not noise.
bool filter_hides(const struct filter *filter, const struct event *event)
{
    bool is_kind_asked_for = filter->kinds &&
                             !has_word(" open read list connect exec ", event->kind) &&
                             g_strv_contains((const char *const *)filter->kinds, event->kind);
    return !filter->keeps_noise && !filter->paths && !is_kind_asked_for && is_noise(event);
}

static void note_address(const struct exchange *exchange, void *context)
{
    Sieve *sieve = context;
    if (!g_str_equal(exchange->kind, "dns") && matches_host(sieve->filter->hosts, exchange->host))
        tally_add(sieve->addresses, exchange->ip, 1);
}

Sieve *sieve_new(const struct filter *filter, Evidence *evidence)
{
    Sieve *sieve = g_new(Sieve, 1);
    *sieve = (Sieve){filter, jail_fact(evidence, "home"), tally_new(ADDRESS_BYTES)};
    if (filter->hosts)
        evidence_each_exchange(evidence, note_address, sieve);
    return sieve;
}

void sieve_free(Sieve *sieve)
{
    tally_free(sieve->addresses);
    g_free(sieve);
}
