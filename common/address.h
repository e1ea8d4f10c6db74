// IP addresses of both families in one form, so that they compare with memcmp().
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

// An IPv4 address is kept as IPv4-mapped.
struct address {
    uint8_t bytes[16];
};

struct endpoint {
    struct address address;
    uint16_t port;
};

struct address_range {
    struct address first, last;
};

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

// clang-format off
#define IPV4(a, b, c, d) {{[10] = 0xff, 0xff, a, b, c, d}}
// clang-format on

// BYTES are the 4 or 16 of FAMILY, in network order.
struct address address_of_bytes(int family, const void *bytes);
int address_family(const struct address *address);
const uint8_t *address_bytes(const struct address *address);
size_t address_size(const struct address *address);

// Takes only the canonical dotted and colon forms.
bool address_parse(const char *text, struct address *address);
struct address_text address_format(const struct address *address);

bool address_equal(const struct address *one, const struct address *other);
bool address_is_within(const struct address *address, const struct address_range *range);

struct endpoint endpoint_of_sockaddr(const void *sockaddr);
