#include "monitor/seal/signature.h"

#include <openssl/pem.h>

#include "common/io.h"

enum { LARGEST_KEY_FILE = 1 << 20, SIGNATURE_BYTES = 64 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

typedef EVP_PKEY *pem_reader(BIO *source, EVP_PKEY **reuse, pem_password_cb *ask, void *password);

static EVP_PKEY *read_key(int fd, const char *path, pem_reader *read_pem, const char *kind,
                          const char *recipe, struct error *err)
{
    g_autoptr(GBytes) text = read_to_end(fd, LARGEST_KEY_FILE);
    if (!text) {
        error_set(err, errno, "cannot read %s", path);
        return NULL;
    }
    // With no password at all, OpenSSL would ask for one on the terminal.
    char no_password[] = "";
    g_autoptr(BIO) source =
        BIO_new_mem_buf(g_bytes_get_data(text, NULL), (int)g_bytes_get_size(text));
    g_autoptr(EVP_PKEY) key = read_pem(source, NULL, NULL, no_password);
    if (key && EVP_PKEY_get_id(key) == EVP_PKEY_ED25519)
        return g_steal_pointer(&key);
    error_set(err, 0, "%s is not an unencrypted Ed25519 %s key in PEM form", path, kind);
    error_set_remedy(err, "make one with \"%s\"", recipe);
    return NULL;
}

EVP_PKEY *signature_read_private_key(int fd, const char *path, struct error *err)
{
    return read_key(fd, path, PEM_read_bio_PrivateKey, "private",
                    "openssl genpkey -algorithm ed25519 -out key.pem", err);
}

EVP_PKEY *signature_read_public_key(int fd, const char *path, struct error *err)
{
    return read_key(fd, path, PEM_read_bio_PUBKEY, "public",
                    "openssl pkey -in key.pem -pubout -out public.pem", err);
}

GBytes *signature_make(EVP_PKEY *key, GBytes *message, struct error *err)
{
    unsigned char signature[SIGNATURE_BYTES];
    size_t length = sizeof signature;
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
        EVP_DigestSign(context, signature, &length, g_bytes_get_data(message, NULL),
                       g_bytes_get_size(message)) == 1)
        return g_bytes_new(signature, length);
    error_set(err, 0, "cannot sign the seal");
    return NULL;
}

bool signature_is_valid(EVP_PKEY *key, GBytes *message, GBytes *signature)
{
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
           EVP_DigestVerify(context, g_bytes_get_data(signature, NULL), g_bytes_get_size(signature),
                            g_bytes_get_data(message, NULL), g_bytes_get_size(message)) == 1;
}
