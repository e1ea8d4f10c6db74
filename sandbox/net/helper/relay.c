// One forwarded connection. The helper moves its bytes and never reads them.
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>

#include "common/io.h"
#include "common/json.h"
#include "sandbox/net/helper/protocol.h"
#include "sandbox/net/helper/transfer.h"

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

// TCP cannot connect to it, and the kernel sends nothing in trying.
#define NOWHERE "255.255.255.255"

static bool refuse(struct link_outcome *outcome, const char *reason)
{
    outcome->is_refused = true;
    g_strlcpy(outcome->error, reason, sizeof outcome->error);
    return false;
}

// Lists the host's addresses that the gate accepts, as CURLOPT_RESOLVE wants them. libcurl is given
// these and looks nothing up itself, so no second answer can lead it elsewhere. The list is empty
// for a name that does not resolve here, which a proxy may yet know.
static bool resolve(const Gate *gate, struct passage passage, GString *accepted,
                    struct link_outcome *outcome)
{
    if (gate_decide(gate, &passage) != ACTION_FORWARDED)
        return refuse(outcome, gate_refusal(gate));
    g_autoptr(Addresses) found = NULL;
    if (getaddrinfo(passage.host, NULL, &(Addresses){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return true;
    struct address address;
    passage.resolved = &address;
    for (const Addresses *entry = found; entry; entry = entry->ai_next) {
        address = endpoint_of_sockaddr(entry->ai_addr).address;
        bool is_ipv6 = address_family(&address) == AF_INET6;
        if (gate_decide(gate, &passage) == ACTION_FORWARDED)
            g_string_append_printf(accepted, "%s%s%s%s", accepted->len ? "," : "",
                                   is_ipv6 ? "[" : "", address_format(&address).text,
                                   is_ipv6 ? "]" : "");
    }
    if (accepted->len > 0)
        return true;
    g_autofree char *reason =
        g_strdup_printf("it resolves to %s, which is not public and not itself allowed",
                        address_format(&address).text);
    return refuse(outcome, reason);
}

static bool connect_to_server(CURL *curl, const char *error, const Gate *gate,
                              const json_t *request, struct link_outcome *outcome)
{
    struct passage passage = {json_string_at(request, "host"),
                              (uint16_t)json_integer_at(request, "port"), .is_any_method = true};
    g_autoptr(GString) accepted = g_string_new(NULL);
    if (!resolve(gate, passage, accepted, outcome))
        return false;
    g_autofree char *pin = g_strdup_printf("%s:%u:%s", passage.host, passage.port,
                                           accepted->len ? accepted->str : NOWHERE);
    g_autoptr(Strings) pins = strchr(passage.host, ':') ? NULL : curl_slist_append(NULL, pin);
    const char *scheme = json_is_true(json_object_get(request, "tls")) ? "https" : "http";
    g_autofree char *url =
        g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, passage.host, passage.port, "/", NULL, NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_RESOLVE, pins);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_RESOLVE, NULL);

    char *address = NULL;
    if (curl_easy_getinfo(curl, CURLINFO_PRIMARY_IP, &address) == CURLE_OK && address &&
        result == CURLE_OK)
        g_strlcpy(outcome->address.text, address, sizeof outcome->address.text);
    if (result != CURLE_OK)
        g_snprintf(outcome->error, sizeof outcome->error, "%s%s",
                   accepted->len ? "" : "the name does not resolve here; ",
                   *error ? error : curl_easy_strerror(result));
    return result == CURLE_OK;
}

// One direction of the relay.
struct lane {
    char bytes[16 * 1024];
    size_t start, end;
    bool has_ended;
};

static bool is_empty(const struct lane *lane)
{
    return lane->start == lane->end;
}

// Each of the four returns whether it got anywhere.
static bool read_link(int link, struct lane *up)
{
    ssize_t count = read(link, up->bytes, sizeof up->bytes);
    if (count < 0 && errno == EAGAIN)
        return false;
    up->start = 0;
    up->end = (size_t)MAX(count, 0);
    up->has_ended = count <= 0;
    return true;
}

static bool write_server(CURL *curl, struct lane *up)
{
    size_t count = 0;
    CURLcode result = curl_easy_send(curl, up->bytes + up->start, up->end - up->start, &count);
    // A server that has stopped reading may still have an answer on its way.
    up->start = result == CURLE_OK || result == CURLE_AGAIN ? up->start + count : up->end;
    return result != CURLE_AGAIN;
}

static bool read_server(CURL *curl, struct lane *down)
{
    down->start = down->end = 0;
    CURLcode result = curl_easy_recv(curl, down->bytes, sizeof down->bytes, &down->end);
    down->has_ended = result != CURLE_AGAIN && down->end == 0;
    return result != CURLE_AGAIN;
}

static bool write_link(int link, struct lane *down)
{
    ssize_t count = write(link, down->bytes + down->start, down->end - down->start);
    if (count < 0 && errno == EAGAIN)
        return false;
    down->start += (size_t)MAX(count, 0);
    down->has_ended = count < 0;
    return true;
}

// Returns false once the worker has closed the link, and all that it sent is on its way.
static bool wait_for_either(int link, int server, const struct lane *up, const struct lane *down)
{
    short link_events =
        (is_empty(up) && !up->has_ended ? POLLIN : 0) | (is_empty(down) ? 0 : POLLOUT);
    short server_events = (is_empty(down) ? POLLIN : 0) | (is_empty(up) ? 0 : POLLOUT);
    struct pollfd fds[] = {{link, link_events}, {server_events ? server : -1, server_events}};
    return poll(fds, G_N_ELEMENTS(fds), -1) >= 0 &&
           (!(fds[0].revents & POLLHUP) || (link_events & POLLIN) || fds[1].revents);
}

static void carry(CURL *curl, int link)
{
    curl_socket_t server = CURL_SOCKET_BAD;
    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &server);
    fcntl(link, F_SETFL, O_NONBLOCK);
    struct lane up = {0};
    struct lane down = {0};
    while (!down.has_ended) {
        bool has_moved = false;
        if (!is_empty(&up)) {
            has_moved = write_server(curl, &up);
        } else if (!up.has_ended) {
            has_moved = read_link(link, &up);
            if (up.has_ended)
                shutdown(server, SHUT_WR);
        }
        has_moved |= is_empty(&down) ? read_server(curl, &down) : write_link(link, &down);
        if (!has_moved && !wait_for_either(link, server, &up, &down))
            return;
    }
}

void transfer_relay(const Gate *gate, const json_t *request, int link)
{
    char error[CURL_ERROR_SIZE];
    g_autoptr(CURL) curl = transfer_new(error);
    struct link_outcome outcome = {0};
    bool is_connected = connect_to_server(curl, error, gate, request, &outcome);
    if (write_all(link, &outcome, sizeof outcome) && is_connected)
        carry(curl, link);
}
