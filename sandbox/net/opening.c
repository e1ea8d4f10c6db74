// The start of a connection, and of the plain text inside its TLS.
#include <openssl/ssl.h>

#include "sandbox/net/dialogue.h"
#include "sandbox/net/protocols.h"
#include "sandbox/net/routing.h"

// 0 when the client is sure to speak first.
static int patience_ms(const struct connection *connection)
{
    const struct tls *tls = connection->tls;
    if (tls && (tls->state == TLS_SHAKING_HANDS || tls->is_for_http))
        return 0;
    uint16_t port = connection->peer.destination.port;
    static const uint16_t web_ports[] = {80, 443, 8080, 8443};
    for (size_t i = 0; i < G_N_ELEMENTS(web_ports); i++)
        if (port == web_ports[i])
            return web_silence_ms(connection->net);
    bool awaits_greeting =
        !connection->is_recorded && dialogue_begin(connection->net, port, tls).service;
    return awaits_greeting ? PROMPT_MS : connection->net->silence_ms;
}

static bool tell_protocol(struct connection *connection)
{
    const GString *input = connection->input;
    const struct tls *tls = connection->tls;
    if (connection_tls_has_failed(connection)) {
        raw_start(connection, tls->doubtful ? NULL : "TLS failed");
        return true;
    }
    bool may_be_tls = !tls && input->str[0] == SSL3_RT_HANDSHAKE;
    if (input->len < (may_be_tls ? 2U : 1U)) {
        connection_set_alarm(connection, patience_ms(connection));
        return false;
    }
    if (may_be_tls && input->str[1] == SSL3_VERSION_MAJOR)
        connection_start_tls(connection);
    // As the length of a query, a first byte that is text would make it over 8,000 bytes long.
    else if (connection->peer.destination.port == SERVICE_PORT && !g_ascii_isprint(input->str[0]))
        dns_start(connection);
    else
        http_start(connection);
    return true;
}

void opening_start(struct connection *connection)
{
    static const struct protocol opening = {.consume = tell_protocol, .alarm = raw_start_on_alarm};
    connection_speak(connection, &opening, NULL);
}
