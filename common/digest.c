// OpenSSL's EVP interface takes over a millisecond to start, in each of our processes; the older
// direct calls run the same code and need no start.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "common/digest.h"

#include <stdio.h>

void digest_start(struct digest *digest)
{
    SHA256_Init(&digest->state);
}

void digest_add(struct digest *digest, const void *bytes, size_t length)
{
    SHA256_Update(&digest->state, bytes, length);
}

struct sha256 digest_finish(struct digest *digest)
{
    unsigned char raw[SHA256_DIGEST_LENGTH];
    SHA256_Final(raw, &digest->state);
    struct sha256 hash;
    for (size_t i = 0; i < sizeof raw; i++)
        snprintf(hash.hex + 2 * i, 3, "%02x", raw[i]);
    return hash;
}

struct sha256 sha256_of(const void *bytes, size_t length)
{
    struct digest digest;
    digest_start(&digest);
    digest_add(&digest, bytes, length);
    return digest_finish(&digest);
}
