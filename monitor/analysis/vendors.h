// Who issues which keys, and whose installers are known: policies/issuers.json and installers.json.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/digest.h"
#include "common/error.h"

typedef struct vendors Vendors;

Vendors *vendors_load(struct error *err);
void vendors_free(Vendors *vendors);
struct sha256 vendors_hash(const Vendors *vendors);

// Each is NULL when it matches nothing.
struct issuer {
    GRegex *hosts;
    GRegex *publishes; // "HOST/PATH" at which what is sent can be read by others
};

// By its id if that is not "", else by the name of the variable that holds the key.
struct issuer vendors_issuer(const Vendors *vendors, const char *id, const char *variable);
void issuer_clear(struct issuer *issuer);

// Whether HOST is any issuer's. It takes a millisecond.
bool vendors_know_host(const Vendors *vendors, const char *host);

// Whether ADDRESS, from exchange_address(), is a known installer's or one that POLICY adds.
bool vendors_know_installer(const Vendors *vendors, const json_t *policy, const char *address);
