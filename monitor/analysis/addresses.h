// Where an exchange went.
#pragma once

#include "monitor/evidence/exchanges.h"

// What follows the authority of its URL.
const char *exchange_target(const struct exchange *exchange);

// "HOST/PATH", or NULL if the path could lead elsewhere than it reads.
char *address_of_url(const char *url);
// The same, and NULL too if the request names another host than the one that it reached.
char *exchange_address(const struct exchange *exchange);

// The part of HOST that someone registers, roughly: "example.test" of "a.b.example.test".
const char *site_of(const char *host);

// Its host, for a fingerprint. A name that carries data differs by run, so its site stands for it.
const char *exchange_place(const struct exchange *exchange);

bool ip_is_loopback(const char *ip);

// Adds what was sent or fetched, and where, to a chain.
void chain_add_exchange(json_t *chain, const struct exchange *exchange, const char *kind);
