// Ed25519 signatures of a seal: 64 raw bytes, as "openssl pkeyutl -rawin" makes and checks them.
#pragma once

#include <glib.h>
#include <openssl/evp.h>

#include "common/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

// Both read a PEM file. PATH is its name, for messages.
EVP_PKEY *signature_read_private_key(int fd, const char *path, struct error *err);
EVP_PKEY *signature_read_public_key(int fd, const char *path, struct error *err);

GBytes *signature_make(EVP_PKEY *key, GBytes *message, struct error *err);
bool signature_is_valid(EVP_PKEY *key, GBytes *message, GBytes *signature);
