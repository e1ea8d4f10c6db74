// Makes every address local to this network namespace, and steers what is sent to them to one
// port, where transparent sockets see the original destination. No packet has a way out.
#pragma once

#include "sandbox/net/gate.h"

// DNS has to be served from this port anyway, and the skill, which cannot bind it, loses none.
enum { SERVICE_PORT = 53 };

#define JAIL_RESOLVER "192.168.1.1"

// The addresses that look-ups hand out. They are public ones, since careful clients refuse others.
extern const struct address_range named_addresses;

bool routing_raise_loopback(struct error *err);

// Needs CAP_NET_ADMIN. *HAS_IPV6 tells whether the kernel has IPv6.
bool routing_set_up(const Gate *gate, bool *has_ipv6, struct error *err);

// Whether a TCP connection to DESTINATION meets no listener of ours, and so the kernel refuses it.
bool routing_refuses(const Gate *gate, const struct endpoint *destination);
