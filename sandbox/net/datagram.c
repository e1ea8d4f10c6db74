#include "sandbox/net/datagram.h"

#include "sandbox/net/dns.h"
#include "sandbox/net/routing.h"

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(struct sockaddr_in6))];
};

// A resolver takes an answer only from the address that it asked.
static void send_from(int fd, const struct address *source, struct sockaddr_storage *client,
                      GString *answer)
{
    struct in_pktinfo ipv4 = {0};
    struct in6_pktinfo ipv6 = {0};
    memcpy(&ipv4.ipi_spec_dst, address_bytes(source), sizeof ipv4.ipi_spec_dst);
    memcpy(&ipv6.ipi6_addr, source->bytes, sizeof ipv6.ipi6_addr);
    bool is_ipv4 = client->ss_family == AF_INET;
    size_t size = is_ipv4 ? sizeof ipv4 : sizeof ipv6;

    union control control = {.space = {0}};
    control.header.cmsg_len = CMSG_LEN(size);
    control.header.cmsg_level = is_ipv4 ? SOL_IP : SOL_IPV6;
    control.header.cmsg_type = is_ipv4 ? IP_PKTINFO : IPV6_PKTINFO;
    memcpy(CMSG_DATA(&control.header), is_ipv4 ? (void *)&ipv4 : (void *)&ipv6, size);
    struct iovec data = {answer->str, answer->len};
    struct msghdr message = {client, sizeof *client, &data, 1, &control, CMSG_SPACE(size)};
    sendmsg(fd, &message, 0);
}

bool datagram_is_multicast(const struct address *destination)
{
    uint8_t first = *(const uint8_t *)address_bytes(destination);
    return address_family(destination) == AF_INET ? (first & 0xf0) == 0xe0 : first == 0xff;
}

void datagram_record(struct internet *net, const struct peer *peer, int64_t time_us,
                     const void *bytes, size_t length)
{
    struct exchange_record record = peer_record(peer, EXCHANGE_UDP, time_us);
    record.is_udp = true;
    record.sent = (struct exchange_message){.body = bytes, .body_size = length};
    struct passage passage = {peer_host(peer), peer->destination.port};
    if (gate_decide(net->gate, &passage) != ACTION_FAKED) {
        record.action = ACTION_REFUSED;
        record.error = "datagrams are never forwarded";
    }
    internet_record(net, &record);
}

bool datagram_serve(struct internet *net, int fd)
{
    net->witness.before_read(net->witness.context);
    struct sockaddr_storage client = {0};
    union control control = {.space = {0}};
    struct iovec data = {net->buffer, sizeof net->buffer};
    struct msghdr message = {&client, sizeof client, &data, 1, &control, sizeof control};
    ssize_t length = recvmsg(fd, &message, 0);
    if (length < 0)
        return false;
    // The original destination is the one control message that the socket asks for.
    struct endpoint destination = endpoint_of_sockaddr(CMSG_DATA(&control.header));
    if (datagram_is_multicast(&destination.address))
        return true;
    struct peer peer = peer_new(net, &destination, endpoint_of_sockaddr(&client).port);

    g_autoptr(GString) answer = destination.port == SERVICE_PORT
                                    ? dns_answer(net, &peer, true, net->buffer, (size_t)length)
                                    : NULL;
    if (answer)
        send_from(fd, &destination.address, &client, answer);
    else
        datagram_record(net, &peer, g_get_real_time(), net->buffer, (size_t)length);
    return true;
}
