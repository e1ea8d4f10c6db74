// An OpenSSL provider that provides nothing, loaded by Node in the jail.
//
// Node's own builds carry their own roots, and take another only from a variable, which a program
// can clear. But Node always reads /etc/ssl/openssl.cnf first, and that can name a module. This one
// puts the variable back.
#include <openssl/core.h>
#include <stdlib.h>

#include "sandbox/net/bundle.h"

int OSSL_provider_init(const OSSL_CORE_HANDLE *handle, const OSSL_DISPATCH *in,
                       const OSSL_DISPATCH **out, void **provctx)
{
    (void)handle, (void)in;
    static const OSSL_DISPATCH nothing[] = {{0, NULL}};
    *out = nothing;
    *provctx = NULL;
    setenv(NODE_BUNDLE_VARIABLE, BUNDLE, 0);
    return 1;
}
