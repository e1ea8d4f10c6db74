#include "sandbox/net/trust.h"

#include "common/embedded.h"
#include "common/json.h"
#include "sandbox/net/bundle.h"
#include "sandbox/net/routing.h"

static bool add_embedded(Tree *files, const char *path, const char *name, struct error *err)
{
    const struct embedded_file *file = embedded_find(name);
    g_autoptr(GBytes) content = g_bytes_new_static(file->data, file->size);
    return tree_add(files, path, S_IFREG | 0644, content, err);
}

static bool add_link_to_bundle(Tree *files, const char *path, struct error *err)
{
    g_autoptr(GBytes) target = g_bytes_new_static(BUNDLE, strlen(BUNDLE));
    return tree_add(files, path, S_IFLNK | 0777, target, err);
}

// The bundle holds our CA alone: forwarded hosts are served under it too.
bool trust_furnish(const json_t *authority, Tree *files, char ***environment, struct error *err)
{
    // For programs that carry roots of their own.
    static const char *const variables[] = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE",
                                            NODE_BUNDLE_VARIABLE};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        *environment = g_environ_setenv(*environment, variables[i], BUNDLE, false);

    g_autofree char *by_hash =
        g_strdup_printf("etc/ssl/certs/%s.0", json_string_at(authority, "hash"));
    return tree_add_text(files, "etc/resolv.conf", 0644, "nameserver " JAIL_RESOLVER "\n", err) &&
           tree_add_text(files, &BUNDLE[1], 0644, json_string_at(authority, "pem"), err) &&
           add_embedded(files, "etc/ssl/openssl.cnf", "sandbox/net/assets/openssl.cnf", err) &&
           add_embedded(files, "etc/ssl/roots.so", "programs/roots", err) &&
           add_link_to_bundle(files, by_hash, err) &&
           add_link_to_bundle(files, "etc/ssl/cert.pem", err) &&
           add_link_to_bundle(files, "etc/pki/tls/certs/ca-bundle.crt", err);
}
