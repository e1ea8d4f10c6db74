#include "common/address.h"

#include <arpa/inet.h>
#include <string.h>

enum { MAPPED_PREFIX_SIZE = 12 };

static const struct address unspecified_ipv4 = IPV4(0, 0, 0, 0);

struct address address_of_bytes(int family, const void *bytes)
{
    struct address address = unspecified_ipv4;
    size_t offset = family == AF_INET ? MAPPED_PREFIX_SIZE : 0;
    memcpy(address.bytes + offset, bytes, sizeof address.bytes - offset);
    return address;
}

int address_family(const struct address *address)
{
    return memcmp(address, &unspecified_ipv4, MAPPED_PREFIX_SIZE) == 0 ? AF_INET : AF_INET6;
}

size_t address_size(const struct address *address)
{
    return sizeof address->bytes - (address_family(address) == AF_INET ? MAPPED_PREFIX_SIZE : 0);
}

const uint8_t *address_bytes(const struct address *address)
{
    return address->bytes + sizeof address->bytes - address_size(address);
}

bool address_parse(const char *text, struct address *address)
{
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    struct in6_addr bytes;
    if (inet_pton(family, text, &bytes) != 1)
        return false;
    *address = address_of_bytes(family, &bytes);
    return true;
}

struct address_text address_format(const struct address *address)
{
    struct address_text formatted;
    inet_ntop(address_family(address), address_bytes(address), formatted.text,
              sizeof formatted.text);
    return formatted;
}

bool address_equal(const struct address *one, const struct address *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

bool address_is_within(const struct address *address, const struct address_range *range)
{
    return memcmp(address, &range->first, sizeof *address) >= 0 &&
           memcmp(address, &range->last, sizeof *address) <= 0;
}

struct endpoint endpoint_of_sockaddr(const void *sockaddr)
{
    const struct sockaddr_in *ipv4 = sockaddr;
    const struct sockaddr_in6 *ipv6 = sockaddr;
    if (ipv4->sin_family == AF_INET)
        return (struct endpoint){address_of_bytes(AF_INET, &ipv4->sin_addr), ntohs(ipv4->sin_port)};
    return (struct endpoint){address_of_bytes(AF_INET6, &ipv6->sin6_addr), ntohs(ipv6->sin6_port)};
}
