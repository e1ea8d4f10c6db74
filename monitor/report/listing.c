#include "monitor/report/listing.h"

#include <inttypes.h>

#include "monitor/report/document.h"
#include "monitor/report/wording.h"

enum { LONGEST_BODY = 200 };

struct listing {
    struct screen *screen;
    const Sieve *sieve;
    const struct filter *filter;
    bool as_json;
    GHashTable *programs; // by pid, its latest program's name
    double start;
    json_int_t shown, hidden;
};

static const char *program_of(const struct listing *listing, int pid)
{
    const char *name = g_hash_table_lookup(listing->programs, GINT_TO_POINTER(pid));
    return name ? name : "?";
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
    if (name)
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
    if (count_at(record, "argv") > 0 && !json_object_get(record, "errno"))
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
    screen_putf(listing->screen, INK_DIM, "%c%-6" PRId64 " %7.3f %4d %6d ", log, seq,
                ts - listing->start, step, pid);
    int column = listing->screen->column;
    screen_put(listing->screen, INK_PLAIN, program_of(listing, pid));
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
    if (ferror(listing->screen->out) ||
        !sieve_passes_event(listing->sieve, event, program_of(listing, event->pid)))
        return;
    if (listing->as_json)
        document_print_line(listing->screen->out, event->line, event->length);
    else if (filter_hides(listing->filter, event))
        listing->hidden++;
    else
        print_event(listing, event);
}

static void list_exchange(const struct exchange *exchange, void *context)
{
    struct listing *listing = context;
    struct screen *screen = listing->screen;
    if (ferror(screen->out) ||
        !sieve_passes_exchange(listing->sieve, exchange, program_of(listing, exchange->pid)))
        return;
    if (listing->as_json) {
        document_print_record(screen->out, exchange->record);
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

void listing_print(struct screen *screen, Evidence *evidence, const struct filter *filter,
                   bool as_json)
{
    g_autoptr(GHashTable) programs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(Sieve) sieve = sieve_new(filter, evidence);
    struct listing listing = {screen, sieve, filter, as_json, programs};
    screen->width = 0;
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
