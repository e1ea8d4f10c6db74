#include "sandbox/net/helper/masking.h"

#include "common/json.h"
#include "sandbox/net/helper/protocol.h"

#define DATA_FIELD "data:"
#define NAME_FIELD "event:"

struct masking masking_new(const struct credentials *credentials)
{
    return (struct masking){credentials, g_string_new(NULL), g_string_new(NULL)};
}

void masking_clear(struct masking *masking)
{
    g_string_free(masking->unread, true);
    g_string_free(masking->word, true);
    json_decref(masking->delta);
}

static void add_masked(const struct masking *masking, const char *text, size_t length, GString *out)
{
    g_string_append_len(out, text, (gssize)length);
    credentials_mask(masking->credentials, out->str + out->len - length, length);
}

// Written afresh, JSON has no escape that it does not need.
static void add_json(const struct masking *masking, const char *before, const json_t *value,
                     const char *after, GString *out)
{
    g_autofree char *json = json_dumps(value, JSON_COMPACT);
    g_autofree char *text = g_strconcat(before, json, after, NULL);
    add_masked(masking, text, strlen(text), out);
}

static void add_event(const struct masking *masking, const json_t *event, GString *out)
{
    g_autofree char *head = g_strconcat(NAME_FIELD " ", json_string_at(event, "type"), NULL);
    g_autofree char *line = g_strconcat(g_strdelimit(head, "\r\n", ' '), "\n" DATA_FIELD " ", NULL);
    add_json(masking, line, event, "\n\n", out);
}

static void release_text(struct masking *masking, size_t length, GString *out)
{
    json_object_set_new(json_object_get(masking->delta, "delta"), masking->member,
                        json_stringn_nocheck(masking->word->str, length));
    add_event(masking, masking->delta, out);
    g_string_erase(masking->word, 0, (gssize)length);
}

static void release_word(struct masking *masking, GString *out)
{
    if (masking->word->len > 0)
        release_text(masking, masking->word->len, out);
    g_clear_pointer(&masking->delta, json_decref);
}

static const char *text_member_of(const json_t *event)
{
    static const char *const members[] = {"text", "partial_json", "thinking"};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (json_is_string(json_object_get(json_object_get(event, "delta"), members[i])))
            return members[i];
    return NULL;
}

// A model spells a secret over many deltas. It is one word, so words are passed on whole.
static void read_event(struct masking *masking, json_t *event, GString *out)
{
    const char *member = text_member_of(event);
    bool continues = member == masking->member &&
                     json_integer_at(event, "index") == json_integer_at(masking->delta, "index");
    if (!continues && !g_str_equal(json_string_at(event, "type"), "ping"))
        release_word(masking, out);
    if (!member) {
        add_event(masking, event, out);
        return;
    }
    const json_t *piece = json_object_get(json_object_get(event, "delta"), member);
    GString *word = masking->word;
    size_t start = word->len;
    g_string_append_len(word, json_string_value(piece), (gssize)json_string_length(piece));
    json_decref(masking->delta);
    masking->delta = json_incref(event);
    masking->member = member;
    size_t end = word->len;
    while (end > start && g_ascii_isgraph(word->str[end - 1]))
        end--;
    if (end > start)
        release_text(masking, end, out);
}

// An event gets its name line and its blank line from add_event().
static void read_line(struct masking *masking, const char *line, size_t length, GString *out)
{
    size_t field = strlen(DATA_FIELD);
    json_auto_t *event = strncmp(line, DATA_FIELD, field) == 0
                             ? json_loadb(line + field, length - field, JSON_ALLOW_NUL, NULL)
                             : NULL;
    if (event)
        read_event(masking, event, out);
    else if (strncmp(line, NAME_FIELD, strlen(NAME_FIELD)) != 0 && !strchr("\r\n", *line))
        add_masked(masking, line, length, out);
}

bool masking_feed(struct masking *masking, bool is_stream, const char *bytes, size_t length,
                  GString *out)
{
    GString *unread = masking->unread;
    const char *stop = bytes + length;
    for (const char *end; is_stream && (end = memchr(bytes, '\n', (size_t)(stop - bytes)));
         bytes = end + 1) {
        g_string_append_len(unread, bytes, end + 1 - bytes);
        read_line(masking, unread->str, unread->len, out);
        g_string_truncate(unread, 0);
    }
    g_string_append_len(unread, bytes, stop - bytes);
    return unread->len + masking->word->len <= LARGEST_MODEL_MESSAGE;
}

void masking_finish(struct masking *masking, bool is_stream, GString *out)
{
    const GString *rest = masking->unread;
    json_auto_t *body = is_stream ? NULL : json_loadb(rest->str, rest->len, JSON_ALLOW_NUL, NULL);
    if (is_stream)
        read_line(masking, rest->str, rest->len, out);
    else if (body)
        add_json(masking, "", body, "", out);
    else
        add_masked(masking, rest->str, rest->len, out);
}
