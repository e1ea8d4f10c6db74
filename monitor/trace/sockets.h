// Gives each unix socket a serial number that no other has had, and finds it by its name.
#pragma once

#include "monitor/trace/put.h"

struct unix_sockets {
    GHashTable *by_token, *by_name;
    uint64_t last;
};

void unix_sockets_start(struct unix_sockets *sockets);
void unix_sockets_clear(struct unix_sockets *sockets);

// The number of the socket that has TOKEN now; 0 for the token 0.
uint64_t unix_socket_number(struct unix_sockets *sockets, uint64_t token);

// TOKEN now stands for a new socket.
void unix_socket_renew(struct unix_sockets *sockets, uint64_t token);

void unix_socket_set_name(struct unix_sockets *sockets, struct span name, uint64_t number);

// The number of the socket that was last bound to NAME, or 0.
uint64_t unix_socket_named(const struct unix_sockets *sockets, struct span name);
