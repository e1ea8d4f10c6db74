// HTTP/1.x on a connection: one request at a time, each faked, forwarded or refused.
#include "sandbox/net/http_forward.h"
#include "sandbox/net/protocols.h"
#include "sandbox/net/replies.h"

struct http {
    struct connection *connection;
    struct http_message request, response;
    // The head stays in the input until it is whole: it may yet turn out not to be HTTP.
    size_t head_length;
    bool has_head;
    int64_t start_us;
    enum exchange_action action;
    const char *error;
    struct mark mark;
    bool has_heard_server;
};

static const char *method_of(const struct http *http)
{
    return http_method_str(http->request.parser.method);
}

static void await_request(struct http *http)
{
    struct internet *net = http->connection->net;
    *http = (struct http){http->connection, http->request, http->response};
    http_message_reset(&http->request, net, HTTP_REQUEST);
    http_message_reset(&http->response, net, HTTP_RESPONSE);
}

static char *url_of(const struct http *http)
{
    const struct connection *connection = http->connection;
    const char *target = http->request.target->str;
    if (*target != '/')
        return g_strdup(target);
    const char *scheme = connection->tls ? "https" : "http";
    const char *authority = header_value(http->request.headers, "Host");
    if (*authority)
        return g_strconcat(scheme, "://", authority, target, NULL);
    int port = connection->peer.destination.port;
    g_autofree char *site =
        g_uri_join(G_URI_FLAGS_ENCODED, scheme, NULL, peer_host(&connection->peer),
                   port == (connection->tls ? 443 : 80) ? -1 : port, "", NULL, NULL);
    return g_strconcat(site, target, NULL);
}

static void record_exchange(struct http *http)
{
    struct http_message *request = &http->request;
    struct http_message *response = &http->response;
    g_autofree char *url = url_of(http);
    struct exchange_record record =
        connection_record(http->connection, EXCHANGE_HTTP, http->action, http->start_us);
    record.method = method_of(http);
    record.url = url;
    record.mark = mark_path(&http->mark);
    record.sent = http_message_finish(request);
    record.status = (int)response->parser.status_code;
    if (record.status != 0)
        record.reply = http_message_finish(response);
    if (http->error)
        record.error = http->error;
    if (!record.cut)
        record.cut = request->body.cut ? request->body.cut : response->body.cut;
    if (!record.cut && (request->stage != MESSAGE_WHOLE || response->stage != MESSAGE_WHOLE))
        record.cut = "unfinished";
    internet_record(http->connection->net, &record);
    await_request(http);
}

static void send_reply(struct http *http, struct reply *reply)
{
    g_autoptr(GString) text = reply_format(reply, http->request.parser.method != HTTP_HEAD);
    connection_send(http->connection, text->str, text->len);

    struct http_message *response = &http->response;
    response->stage = MESSAGE_WHOLE;
    response->parser.status_code = (unsigned)reply->status;
    g_string_append_len(response->headers, reply->headers->str, (gssize)reply->headers->len);
    if (http->request.parser.method != HTTP_HEAD) {
        payload_add(&response->body, response->net, reply->body->str, reply->body->len);
        http->mark = reply->mark;
    }
    reply_clear(reply);
}

static void answer(struct http *http)
{
    struct connection *connection = http->connection;
    struct reply reply;
    if (http->action == ACTION_FAKED) {
        g_autofree char *url = url_of(http);
        reply = replies_choose(&http->request, peer_host(&connection->peer), url);
    } else {
        struct exchange_record state =
            connection_record(connection, EXCHANGE_HTTP, http->action, 0);
        reply = reply_of_status(state.action == ACTION_REFUSED ? HTTP_STATUS_FORBIDDEN
                                                               : HTTP_STATUS_BAD_GATEWAY);
    }
    send_reply(http, &reply);
}

// Both messages are whole. This may end the protocol, and free HTTP.
static void conclude(struct http *http)
{
    struct connection *connection = http->connection;
    bool is_faked = http->action == ACTION_FAKED;
    bool is_upgraded = http->response.parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;
    bool is_tunnel = is_faked && http->request.parser.method == HTTP_CONNECT;
    bool stays_open = http_should_keep_alive(&http->request.parser) &&
                      (!http->has_heard_server || http_should_keep_alive(&http->response.parser));
    record_exchange(http);

    connection->awaits_server = false;
    if (is_upgraded ? is_faked
                    : !stays_open || (connection->uplink && connection->uplink->has_ended))
        connection_drop_uplink(connection);
    if (is_upgraded) {
        raw_start_websocket(connection);
    } else if (is_tunnel) {
        connection_drop_uplink(connection);
        opening_start(connection);
    } else if (!stays_open) {
        connection_send_end(connection);
    }
}

static void begin_request(struct http *http)
{
    struct connection *connection = http->connection;
    struct http_message *request = &http->request;
    connection_set_alarm(connection, 0);
    connection_take(connection, http->head_length);
    http->has_head = true;
    http->response.has_no_body = request->parser.method == HTTP_HEAD;
    http->action = connection_decide(connection, method_of(http));
    if (http->action == ACTION_FORWARDED &&
        (http->error = forward_objection(request, &connection->peer)))
        http->action = ACTION_REFUSED;
    if (http->action == ACTION_FORWARDED) {
        g_autoptr(GString) head = forward_head(request);
        connection_forward(connection, head->str, head->len);
    }
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    if (header_is(request->headers, "Expect", "100-continue"))
        connection_send(connection, go_on, strlen(go_on));
}

// What is nearly HTTP is not forwarded as raw bytes: the server might make more of it than we do.
static void give_up_on_head(struct connection *connection)
{
    const GString *input = connection->input;
    const char *line_end = memchr(input->str, '\n', input->len);
    size_t length = line_end ? (size_t)(line_end - input->str) : input->len;
    const struct http *http = connection->state;
    if (g_str_has_prefix(input->str, "PRI * HTTP/2")) {
        connection->cut = "unserved";
        raw_start(connection, "HTTP/2 is not served");
        return;
    }
    bool is_nearly_http = memmem(input->str, length, " HTTP/", strlen(" HTTP/")) ||
                          http->request.parser.http_errno == HPE_HEADER_OVERFLOW ||
                          http->request.parser.http_major > 0;
    raw_start(connection, is_nearly_http ? "malformed HTTP" : NULL);
}

static bool read_head(struct http *http)
{
    struct connection *connection = http->connection;
    const GString *input = connection->input;
    if (http->head_length == input->len && !(connection->has_ended && input->len > 0))
        return false;
    if (http->head_length == 0)
        http->start_us = g_get_real_time();
    bool is_stuck = http->head_length == input->len;
    if (!is_stuck)
        http->head_length += http_message_read(&http->request, input->str + http->head_length,
                                               input->len - http->head_length);
    if (is_stuck || http->request.stage == MESSAGE_MALFORMED) {
        give_up_on_head(connection);
    } else if (http->request.stage == MESSAGE_IN_BODY) {
        begin_request(http);
    } else {
        // Once it has named its version, a client is speaking HTTP however slowly.
        bool is_http = http->request.parser.http_major > 0;
        connection_set_alarm(connection, is_http ? 0 : web_silence_ms(connection->net));
    }
    return true;
}

static bool read_body(struct http *http)
{
    struct connection *connection = http->connection;
    struct http_message *request = &http->request;
    if (connection->input->len == 0) {
        connection->awaits_server &= !connection->has_ended;
        return false;
    }
    g_autoptr(GString) piece = http->action == ACTION_FORWARDED ? g_string_new(NULL) : NULL;
    request->echo = piece;
    connection_take(connection,
                    http_message_read(request, connection->input->str, connection->input->len));
    request->echo = NULL;
    if (piece) {
        forward_body(request, piece);
        connection_forward(connection, piece->str, piece->len);
    }
    if (request->stage == MESSAGE_MALFORMED) {
        http->error = "malformed HTTP";
        struct reply reply = reply_of_status(HTTP_STATUS_BAD_REQUEST);
        send_reply(http, &reply);
        connection_send_end(connection);
        raw_start(connection, http->error);
    }
    return true;
}

static bool consume(struct connection *connection)
{
    struct http *http = connection->state;
    if (!http->has_head)
        return read_head(http);
    if (http->request.stage != MESSAGE_WHOLE)
        return read_body(http);
    if (http->response.stage != MESSAGE_WHOLE) {
        if (http->action == ACTION_FORWARDED && !connection->uplink->is_end_told)
            return false;
        if (!http->has_heard_server)
            answer(http);
        else
            connection_send_end(connection);
    }
    conclude(http);
    return true;
}

// Returns how much of BYTES belongs to the response.
static size_t read_response(struct http *http, const char *bytes, size_t length)
{
    struct http_message *response = &http->response;
    size_t done = 0;
    do {
        done += http_message_read(response, bytes + done, length - done);
        unsigned status = response->parser.status_code;
        if (response->stage == MESSAGE_WHOLE && status < HTTP_STATUS_OK &&
            status != HTTP_STATUS_SWITCHING_PROTOCOLS) {
            http_message_reset(response, response->net, HTTP_RESPONSE);
            response->has_no_body = http->request.parser.method == HTTP_HEAD;
        }
    } while (done < length && response->stage < MESSAGE_WHOLE);
    return done;
}

static void hear_server(struct connection *connection, const char *bytes, size_t length)
{
    struct http *http = connection->state;
    struct http_message *response = &http->response;
    // Between requests a server has nothing to say but goodbye. The next one connects again.
    if (!http->has_head || http->action != ACTION_FORWARDED) {
        connection_drop_uplink(connection);
        return;
    }
    if (response->stage >= MESSAGE_WHOLE)
        return;
    size_t done = read_response(http, bytes, length);
    connection_send(connection, bytes, done);
    http->has_heard_server |= length > 0;
    if (response->stage == MESSAGE_MALFORMED && length > 0) {
        http->error = "the server's reply is malformed";
        connection->uplink->has_ended = true;
    }
    // The first frames may come with the upgrade.
    if (response->stage == MESSAGE_WHOLE && http->request.stage == MESSAGE_WHOLE &&
        response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS && done < length) {
        conclude(http);
        connection->protocol->hear_server(connection, bytes + done, length - done);
    }
}

static void end(struct connection *connection)
{
    struct http *http = connection->state;
    if (http->has_head)
        record_exchange(http);
    http_message_clear(&http->request);
    http_message_clear(&http->response);
    g_free(http);
}

void http_start(struct connection *connection)
{
    static const struct protocol protocol = {consume, give_up_on_head, hear_server, end};
    struct http *http = g_new0(struct http, 1);
    http->connection = connection;
    await_request(http);
    connection_speak(connection, &protocol, http);
}
