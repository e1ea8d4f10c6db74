#include "sandbox/net/http_message.h"

const char *header_value(const GString *headers, const char *name)
{
    const char *present;
    const char *value;
    for (size_t cursor = 0; headers_next(headers, &cursor, &present, &value);)
        if (g_ascii_strcasecmp(present, name) == 0)
            return value;
    return "";
}

bool header_is(const GString *headers, const char *name, const char *value)
{
    return g_ascii_strcasecmp(header_value(headers, name), value) == 0;
}

void header_add(GString *headers, const char *name, const char *value)
{
    g_string_append_len(headers, name, (gssize)strlen(name) + 1);
    g_string_append_len(headers, value, (gssize)strlen(value) + 1);
}

// Each text may come in pieces. It goes before the last NULS_AFTER bytes of TEXT.
static int insert_piece(GString *text, size_t nuls_after, const char *piece, size_t length)
{
    if (memchr(piece, '\0', length))
        return -1;
    g_string_insert_len(text, (gssize)(text->len - nuls_after), piece, (gssize)length);
    return 0;
}

static int on_target(http_parser *parser, const char *piece, size_t length)
{
    struct http_message *message = parser->data;
    return insert_piece(message->target, 0, piece, length);
}

static int on_name(http_parser *parser, const char *piece, size_t length)
{
    struct http_message *message = parser->data;
    if (!message->is_in_name)
        header_add(message->headers, "", "");
    message->is_in_name = true;
    return insert_piece(message->headers, 2, piece, length);
}

static int on_value(http_parser *parser, const char *piece, size_t length)
{
    struct http_message *message = parser->data;
    message->is_in_name = false;
    return insert_piece(message->headers, 1, piece, length);
}

static int enter_stage(http_parser *parser, enum message_stage stage)
{
    struct http_message *message = parser->data;
    message->stage = stage;
    http_parser_pause(parser, true);
    return 0;
}

static int on_head_end(http_parser *parser)
{
    const struct http_message *message = parser->data;
    enter_stage(parser, MESSAGE_IN_BODY);
    return message->has_no_body || parser->status_code == HTTP_STATUS_NOT_MODIFIED ||
           parser->status_code == HTTP_STATUS_NO_CONTENT;
}

// http-parser passes over a chunk's extensions, which can say as much as the chunk.
static void see_framing(struct http_message *message, const char *end)
{
    if (message->parser.type != HTTP_REQUEST)
        return;
    for (const char *at = message->unseen; at < end; at++) {
        message->is_in_extension = *at == ';' || (message->is_in_extension && *at != '\r');
        if (message->is_in_extension)
            g_string_append_c(message->extensions, *at ? *at : ' ');
    }
}

static int on_body(http_parser *parser, const char *bytes, size_t length)
{
    struct http_message *message = parser->data;
    see_framing(message, bytes);
    message->unseen = bytes + length;
    payload_add(&message->body, message->net, bytes, length);
    if (message->echo)
        g_string_append_len(message->echo, bytes, (gssize)length);
    return 0;
}

static int on_end(http_parser *parser)
{
    return enter_stage(parser, MESSAGE_WHOLE);
}

size_t http_message_read(struct http_message *message, const char *bytes, size_t length)
{
    static const http_parser_settings callbacks = {.on_url = on_target,
                                                   .on_header_field = on_name,
                                                   .on_header_value = on_value,
                                                   .on_headers_complete = on_head_end,
                                                   .on_body = on_body,
                                                   .on_message_complete = on_end};
    http_parser *parser = &message->parser;
    bool is_in_chunks = message->stage == MESSAGE_IN_BODY && (parser->flags & F_CHUNKED);
    message->unseen = bytes;
    size_t count = http_parser_execute(parser, &callbacks, bytes, length);
    count = MIN(count, length);
    if (is_in_chunks)
        see_framing(message, bytes + count);
    if (parser->http_errno == HPE_PAUSED)
        http_parser_pause(parser, false);
    else if (parser->http_errno != HPE_OK || message->extensions->len > HTTP_MAX_HEADER_SIZE)
        message->stage = MESSAGE_MALFORMED;
    return count;
}

struct exchange_message http_message_finish(struct http_message *message)
{
    struct exchange_message finished = payload_finish(
        &message->body, message->net, header_value(message->headers, "Content-Encoding"));
    if (message->extensions->len > 0)
        header_add(message->headers, ":chunk-extensions", message->extensions->str);
    finished.headers = message->headers;
    return finished;
}

void http_message_clear(struct http_message *message)
{
    g_autoptr(GString) target = message->target;
    g_autoptr(GString) headers = message->headers;
    g_autoptr(GString) extensions = message->extensions;
    payload_clear(&message->body);
    *message = (struct http_message){0};
}

void http_message_reset(struct http_message *message, struct internet *net,
                        enum http_parser_type type)
{
    http_message_clear(message);
    message->net = net;
    message->target = g_string_new(NULL);
    message->headers = g_string_new(NULL);
    message->extensions = g_string_new(NULL);
    http_parser_init(&message->parser, type);
    message->parser.data = message;
}
