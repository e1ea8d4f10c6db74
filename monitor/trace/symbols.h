// The kernel's numbers and structures as text, spelled the way strace spells them.
#pragma once

#include <stdbool.h>

#include "bpf/event.h"
#include "monitor/trace/put.h"

// Appends an argument that has names for its values. False, with nothing appended, for other types.
bool put_symbols(GString *out, enum arg_type type, uint64_t value);

void put_signal_name(GString *out, int number);

// Knows the kernel's own codes for an interrupted call too.
void put_errno_name(GString *out, int number);

// Appends a struct sockaddr of any length.
void put_socket_address(GString *out, struct span address);

// Appends a string in quotes, all but printable ASCII being escaped as in C.
void put_c_string(GString *out, struct span text);

// The name in a unix address, which starts with a NUL when it is abstract; `at` is NULL for an
// address of another family or with no name.
struct span unix_address_name(struct span address);

// Reads an IPv4 or IPv6 address, the former as IPv4-mapped. The port is in network order.
bool read_inet_address(struct span address, uint8_t ip[16], uint16_t *port);

void put_ip(GString *out, const uint8_t ip[16]);
