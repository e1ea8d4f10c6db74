// SHA-256, as lower-case hex.
#pragma once

#include <openssl/sha.h>
#include <stddef.h>

struct sha256 {
    char hex[2 * SHA256_DIGEST_LENGTH + 1];
};

struct digest {
    SHA256_CTX state;
};

void digest_start(struct digest *digest);
void digest_add(struct digest *digest, const void *bytes, size_t length);
struct sha256 digest_finish(struct digest *digest);

struct sha256 sha256_of(const void *bytes, size_t length);
