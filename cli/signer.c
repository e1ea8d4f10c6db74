#include "cli/signer.h"

#include <fcntl.h>

#include "common/json.h"
#include "common/scope.h"
#include "monitor/seal/signature.h"

static bool sign_one(int channel, EVP_PKEY *key, struct error *err)
{
    json_auto_t *request = channel_receive(channel, NULL, err);
    if (!request)
        return false;
    g_autoptr(GBytes) seal = json_to_bytes(json_object_get(request, "seal"));
    if (!seal)
        return failure(err, "there is no seal to sign");
    g_autoptr(GBytes) signature = signature_make(key, seal, err);
    if (!signature)
        return false;
    json_t *bytes = json_of_bytes(g_bytes_get_data(signature, NULL), g_bytes_get_size(signature));
    return channel_send(channel, json_pack("{s:o}", "signature", bytes), NULL, err);
}

struct key_file {
    const char *path;
    int fd;
};

static bool serve_signatures(int channel, void *context, struct error *err)
{
    const struct key_file *file = context;
    g_autoptr(EVP_PKEY) key = signature_read_private_key(file->fd, file->path, err);
    // An id of its own, so that no other worker can so much as signal it.
    struct identity identity;
    if (!key || !identity_discover(&identity, err) ||
        !worker_confine(&(struct confinement){.identity = &identity, .root_fd = -1}, err) ||
        !channel_send(channel, json_object(), NULL, err))
        return false;
    while (sign_one(channel, key, err))
        ;
    return err->code == ECONNRESET;
}

bool signer_start(struct worker *signer, const char *key_path, struct error *err)
{
    // Opened here, since the path may name one of the launcher's own descriptors.
    auto_fd fd = open(key_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return failure_errno(err, "cannot read %s", key_path);
    struct key_file file = {key_path, fd};
    if (!worker_start(signer, "signing", serve_signatures, &file, FD_LIST(fd), err))
        return false;
    json_auto_t *ready = worker_receive(signer, NULL, err);
    return ready != NULL;
}

json_t *signer_ask(struct worker *signer, json_t *request, struct error *err)
{
    return worker_send(signer, request, NULL, err) ? worker_receive(signer, NULL, err) : NULL;
}
