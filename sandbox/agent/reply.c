#include "sandbox/agent/reply.h"

#include "common/json.h"

// As they are priced.
enum { CACHED_TOKENS_FOR_ONE = 10 };

struct block {
    json_t *start;    // its content_block_start
    GString *content; // its text, or the JSON of a call's input
};

static void block_free(void *value)
{
    struct block *block = value;
    json_decref(block->start);
    g_string_free(block->content, true);
    g_free(block);
}

void reply_reader_start(struct reply_reader *reader, struct transcript *transcript, bool is_stream,
                        bool is_conversation)
{
    *reader = (struct reply_reader){transcript,
                                    is_stream,
                                    is_conversation,
                                    .usage = json_object(),
                                    .unread = g_string_new(NULL),
                                    .blocks = g_hash_table_new_full(NULL, NULL, NULL, block_free)};
}

static bool has_type(const json_t *value, const char *type)
{
    return g_str_equal(json_string_at(value, "type"), type);
}

static json_int_t tokens_of(const json_t *usage)
{
    static const char *const names[] = {"input_tokens", "output_tokens",
                                        "cache_creation_input_tokens", "cache_read_input_tokens"};
    json_int_t counts[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        counts[i] = CLAMP(json_integer_at(usage, names[i]), 0, G_MAXINT);
    return counts[0] + counts[1] + counts[2] + counts[3] / CACHED_TOKENS_FOR_ONE;
}

// Each count is the message's total so far.
static void add_usage(struct reply_reader *reader, const json_t *holder)
{
    reader->transcript->tokens -= tokens_of(reader->usage);
    const char *name;
    json_t *count;
    json_object_foreach (json_object_get(holder, "usage"), name, count)
        if (json_integer_value(count) > json_integer_at(reader->usage, name))
            json_object_set(reader->usage, name, count);
    reader->transcript->tokens += tokens_of(reader->usage);
}

static void append_json(GString *out, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    g_string_append(out, text);
}

static void send_event(GString *out, const json_t *event)
{
    g_string_append_printf(out, "event: %s\ndata: ", json_string_at(event, "type"));
    append_json(out, event);
    g_string_append(out, "\n\n");
}

static json_t *content_of(const struct block *block)
{
    return json_object_get(block->start, "content_block");
}

// The agent gets the input as we read it, so that it cannot read it differently.
static void release_call(struct reply_reader *reader, const struct block *block, GString *out)
{
    json_t *call = content_of(block);
    const GString *text = block->content;
    if (text->len > 0) {
        json_t *input = json_loadb(text->str, text->len, JSON_ALLOW_NUL, NULL);
        json_object_set_new(call, "input", input ? input : json_object());
    }
    transcript_add_call(reader->transcript, call);
    g_autofree char *input = json_dumps(json_object_get(call, "input"), JSON_COMPACT);
    json_auto_t *delta = json_pack("{s:s, s:I, s:{s:s, s:s}}", "type", "content_block_delta",
                                   "index", json_integer_at(block->start, "index"), "delta", "type",
                                   "input_json_delta", "partial_json", input ? input : "{}");
    json_object_set_new(call, "input", json_object());
    send_event(out, block->start);
    send_event(out, delta);
}

// Returns whether the event is held back.
static bool see_block_event(struct reply_reader *reader, json_t *event, GString *out)
{
    void *index = GINT_TO_POINTER(json_integer_at(event, "index"));
    if (has_type(event, "content_block_start")) {
        struct block started = {json_incref(event), g_string_new(NULL)};
        g_string_append(started.content, json_string_at(content_of(&started), "text"));
        g_hash_table_insert(reader->blocks, index, g_memdup2(&started, sizeof started));
    }
    const struct block *block = g_hash_table_lookup(reader->blocks, index);
    if (!block)
        return true;
    bool is_call = has_type(content_of(block), "tool_use");
    const json_t *delta = json_object_get(event, "delta");
    g_string_append(block->content, json_string_at(delta, is_call ? "partial_json" : "text"));
    if (!has_type(event, "content_block_stop"))
        return is_call;
    if (is_call)
        release_call(reader, block, out);
    else if (reader->is_conversation)
        transcript_add_text(reader->transcript, block->content->str, block->content->len);
    g_hash_table_remove(reader->blocks, index);
    return false;
}

static void see_error(struct reply_reader *reader, const json_t *holder)
{
    if (!reader->error)
        reader->error = json_incref(json_object_get(holder, "error"));
}

// The API gives each event one data line, which repeats the event's name. What we cannot read is
// not passed on.
static void read_line(struct reply_reader *reader, const char *line, size_t length, GString *out)
{
    static const char field[] = "data:";
    json_auto_t *event =
        length > strlen(field) && g_str_has_prefix(line, field)
            ? json_loadb(line + strlen(field), length - strlen(field), JSON_ALLOW_NUL, NULL)
            : NULL;
    const char *type = json_string_at(event, "type");
    if (!*type || strpbrk(type, "\r\n"))
        return;
    add_usage(reader, event);
    add_usage(reader, json_object_get(event, "message"));
    see_error(reader, event);
    reader->is_whole |= has_type(event, "message_stop") && !reader->error;
    if (!g_str_has_prefix(type, "content_block_") || !see_block_event(reader, event, out))
        send_event(out, event);
}

void reply_reader_feed(struct reply_reader *reader, const GString *bytes, GString *out)
{
    GString *unread = reader->unread;
    size_t searched = unread->len;
    g_string_append_len(unread, bytes->str, (gssize)bytes->len);
    size_t start = 0;
    for (const char *end;
         reader->is_stream && (end = memchr(unread->str + searched, '\n', unread->len - searched));
         start = searched) {
        searched = (size_t)(end + 1 - unread->str);
        read_line(reader, unread->str + start, searched - start, out);
    }
    g_string_erase(unread, 0, (gssize)start);
}

void reply_reader_finish(struct reply_reader *reader, GString *out)
{
    if (reader->is_stream) {
        read_line(reader, reader->unread->str, reader->unread->len, out);
        return;
    }
    json_auto_t *message =
        json_loadb(reader->unread->str, reader->unread->len, JSON_ALLOW_NUL, NULL);
    add_usage(reader, message);
    see_error(reader, message);
    size_t i;
    json_t *block;
    json_array_foreach (json_object_get(message, "content"), i, block) {
        const char *text = json_string_at(block, "text");
        if (has_type(block, "tool_use"))
            transcript_add_call(reader->transcript, block);
        else if (reader->is_conversation)
            transcript_add_text(reader->transcript, text, strlen(text));
    }
    reader->is_whole = message && !reader->error;
    if (message)
        append_json(out, message);
}

void reply_reader_clear(struct reply_reader *reader)
{
    if (!reader->unread)
        return;
    json_decref(reader->error);
    json_decref(reader->usage);
    g_string_free(reader->unread, true);
    g_hash_table_unref(reader->blocks);
    *reader = (struct reply_reader){0};
}
