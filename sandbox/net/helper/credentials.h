// The model's credentials, which exist in this program alone.
#pragma once

#include <glib.h>

#include "common/error.h"

enum credential_kind { CREDENTIAL_KEY, CREDENTIAL_TOKEN, CREDENTIAL_LOGIN };

struct credentials {
    enum credential_kind kind;
    GPtrArray *secrets; // at least one
    const char *source; // for messages: a variable's name, or the kind of file
};

// From the file POOL or, when that is NULL, from the environment. No error quotes a secret.
bool credentials_load(struct credentials *credentials, const char *pool, struct error *err);

// Overwrites each secret in TEXT, and each long piece of one.
void credentials_mask(const struct credentials *credentials, char *text, size_t length);

// Whether BYTES hold a whole secret. One short enough to be an ordinary word does not count.
bool credentials_appear_in(const struct credentials *credentials, const char *bytes, size_t length);
