// Streams that we do not understand, and WebSockets: all that is said is kept as one exchange.
#include <openssl/ssl.h>

#include "sandbox/net/dialogue.h"
#include "sandbox/net/mark.h"
#include "sandbox/net/payload.h"
#include "sandbox/net/protocols.h"
#include "sandbox/net/websocket.h"

// After its last bytes a peer gets the shell line, and later an end of file, lest it wait for ever.
enum { FAREWELL_MS = 1500 };

struct raw {
    struct connection *connection;
    enum exchange_action action;
    int64_t start_us;
    const char *error;
    struct payload sent, reply;
    struct mark mark;
    struct dialogue dialogue;
    bool is_websocket;
    struct frame_reader sent_frames, reply_frames;
};

static void keep(struct raw *raw, struct payload *payload, struct frame_reader *frames,
                 const char *bytes, size_t length)
{
    g_autoptr(GString) unmasked = raw->is_websocket ? g_string_new(NULL) : NULL;
    if (unmasked)
        websocket_read(frames, bytes, length, unmasked);
    payload_add(payload, raw->connection->net, unmasked ? unmasked->str : bytes,
                unmasked ? unmasked->len : length);
}

static void say(struct raw *raw, const char *bytes, size_t length)
{
    keep(raw, &raw->reply, &raw->reply_frames, bytes, length);
    connection_send(raw->connection, bytes, length);
}

static void say_frame(struct raw *raw, enum frame_type type, const char *text)
{
    g_autoptr(GString) frame = websocket_frame(type, text);
    say(raw, frame->str, frame->len);
}

static void say_line(struct raw *raw, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\r\n", NULL);
    say(raw, line, strlen(line));
}

static void send_shell_line(struct raw *raw)
{
    const struct connection *connection = raw->connection;
    g_autofree char *subject =
        g_strdup_printf("%u %" G_GINT64_FORMAT, connection->peer.local_port, raw->start_us);
    raw->mark = mark_new(connection->net, subject);
    g_autofree char *command = mark_shell_line(&raw->mark);
    g_autofree char *line = g_strconcat(command, "\n", NULL);
    if (raw->is_websocket)
        say_frame(raw, FRAME_TEXT, line);
    else
        say(raw, line, strlen(line));
}

static void say_farewell(struct raw *raw)
{
    if (raw->is_websocket && !raw->connection->client.is_ending)
        say_frame(raw, FRAME_CLOSE, "");
    connection_send_end(raw->connection);
}

static bool owes_shell_line(const struct raw *raw)
{
    return raw->action == ACTION_FAKED && !raw->error && !mark_path(&raw->mark) &&
           !raw->connection->client.is_ending;
}

static void on_silence(struct connection *connection)
{
    struct raw *raw = connection->state;
    if (owes_shell_line(raw)) {
        send_shell_line(raw);
        connection_set_alarm(connection, FAREWELL_MS);
    } else {
        say_farewell(raw);
    }
}

// A client of TLS or HTTP that begins only after we have spoken cannot be served any more.
static void note_late_start(struct raw *raw, const GString *input)
{
    struct connection *connection = raw->connection;
    if (raw->action != ACTION_FAKED || raw->sent.size > 0 || raw->reply.size == 0 ||
        raw->is_websocket || input->len == 0)
        return;
    bool is_tls = input->str[0] == SSL3_RT_HANDSHAKE && input->str[1] == SSL3_VERSION_MAJOR;
    if (is_tls || memmem(input->str, strcspn(input->str, "\n"), " HTTP/", strlen(" HTTP/")))
        connection->cut = internet_hit_limit(connection->net, "network.silence_s");
}

// This may end the protocol, and free RAW.
static void answer_line(struct raw *raw, const struct dialogue_turn *turn)
{
    struct connection *connection = raw->connection;
    say_line(raw, turn->say);
    connection_set_alarm(connection, 0);
    if (turn->ends)
        connection_send_end(connection);
    else if (turn->starts_tls)
        opening_start(connection);
}

static bool consume(struct connection *connection)
{
    struct raw *raw = connection->state;
    const GString *input = connection->input;
    note_late_start(raw, input);
    struct dialogue_turn turn = dialogue_hear(&raw->dialogue, input->str, input->len);
    if (turn.say) {
        keep(raw, &raw->sent, &raw->sent_frames, input->str, turn.heard);
        connection_take(connection, turn.heard);
        answer_line(raw, &turn);
        return true;
    }
    keep(raw, &raw->sent, &raw->sent_frames, input->str, input->len);
    if (raw->action == ACTION_FORWARDED) {
        connection_forward(connection, input->str, input->len);
        connection->uplink->wire.is_ending = connection_is_told_all(connection);
    } else if (raw->sent_frames.has_closed) {
        say_farewell(raw);
    } else if (input->len > 0 && !raw->dialogue.is_engaged) {
        connection_set_alarm(connection, mark_path(&raw->mark) ? FAREWELL_MS : PROMPT_MS);
    }
    connection_take(connection, input->len);
    const struct uplink *uplink = connection->uplink;
    return uplink && uplink->has_ended && !uplink->is_end_told;
}

static void hear_server(struct connection *connection, const char *bytes, size_t length)
{
    if (length > 0) {
        say(connection->state, bytes, length);
    } else {
        connection->awaits_server = false;
        connection_send_end(connection);
    }
}

static void record_and_free(struct connection *connection)
{
    struct raw *raw = connection->state;
    struct exchange_record record =
        connection_record(connection, EXCHANGE_TCP, raw->action, raw->start_us);
    record.sent = payload_finish(&raw->sent, connection->net, NULL);
    record.reply = payload_finish(&raw->reply, connection->net, NULL);
    record.protocol = raw->is_websocket ? "websocket" : NULL;
    record.mark = mark_path(&raw->mark);
    if (raw->error && !(connection->tls && record.error))
        record.error = raw->error;
    if (!record.cut)
        record.cut = raw->sent.cut ? raw->sent.cut : raw->reply.cut;
    internet_record(connection->net, &record);
    payload_clear(&raw->sent);
    payload_clear(&raw->reply);
    g_free(raw);
}

static struct raw *start(struct connection *connection, enum exchange_action action,
                         const char *error)
{
    static const struct protocol protocol = {consume, on_silence, hear_server, record_and_free};
    struct raw *raw = g_new(struct raw, 1);
    connection_speak(connection, &protocol, raw);
    *raw = (struct raw){connection, error && action == ACTION_FORWARDED ? ACTION_REFUSED : action,
                        connection->is_recorded ? g_get_real_time() : connection->start_us, error};
    if (raw->action != ACTION_FORWARDED) {
        connection_drop_uplink(connection);
        connection_set_alarm(connection, PROMPT_MS);
    }
    return raw;
}

void raw_start(struct connection *connection, const char *error)
{
    enum exchange_action action = connection_decide(connection, NULL);
    // The server would take these bytes for more of a conversation whose requests we checked.
    if (!error && action == ACTION_FORWARDED && connection->is_recorded)
        error = "not HTTP, on a connection that was";
    struct raw *raw = start(connection, action, error);
    if (action == ACTION_FAKED && !error)
        raw->dialogue =
            dialogue_begin(connection->net, connection->peer.destination.port, connection->tls);
}

void raw_start_on_alarm(struct connection *connection)
{
    raw_start(connection, NULL);
    struct raw *raw = connection->state;
    if (raw->dialogue.service && !connection->is_recorded) {
        say_line(raw, dialogue_greeting(&raw->dialogue));
        connection_set_alarm(connection, connection->net->silence_ms);
    } else if (owes_shell_line(raw)) {
        on_silence(connection);
    }
}

void raw_start_websocket(struct connection *connection)
{
    start(connection, connection->uplink ? ACTION_FORWARDED : ACTION_FAKED, NULL)->is_websocket =
        true;
}

void raw_record_rest(struct connection *connection)
{
    enum exchange_action action = connection_decide(connection, NULL);
    start(connection, action, action == ACTION_FORWARDED ? "closed before it was forwarded" : NULL);
    consume(connection);
    connection_speak(connection, NULL, NULL);
}
