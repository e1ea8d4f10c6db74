#include "common/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/io.h"
#include "common/scope.h"

bool store_begin(struct store_draft *draft, int store_fd, struct error *err)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) < 0)
        return failure_errno(err, "cannot name a file in files/");
    snprintf(draft->name, sizeof draft->name, "%016" PRIx64 ".part", random);
    draft->store_fd = store_fd;
    draft->fd = open_beneath(store_fd, draft->name, O_WRONLY | O_CREAT | O_EXCL);
    digest_start(&draft->digest);
    return draft->fd >= 0 || failure_errno(err, "cannot create a file in files/");
}

static bool write_draft(struct store_draft *draft, const void *bytes, size_t length,
                        struct error *err)
{
    return write_all(draft->fd, bytes, length) || failure_errno(err, "cannot write to files/");
}

bool store_append(struct store_draft *draft, const void *bytes, size_t length, struct error *err)
{
    digest_add(&draft->digest, bytes, length);
    return write_draft(draft, bytes, length, err);
}

static bool publish(struct store_draft *draft, const struct sha256 *name, struct error *err)
{
    if (renameat(draft->store_fd, draft->name, draft->store_fd, name->hex) != 0)
        return failure_errno(err, "cannot write files/%s", name->hex);
    close_fd(&draft->fd);
    return true;
}

bool store_commit(struct store_draft *draft, struct sha256 *name, struct error *err)
{
    *name = digest_finish(&draft->digest);
    bool published = publish(draft, name, err);
    store_abandon(draft);
    return published;
}

void store_abandon(struct store_draft *draft)
{
    if (draft->fd >= 0)
        unlinkat(draft->store_fd, draft->name, 0);
    close_fd(&draft->fd);
}

bool store_put(int store_fd, const void *bytes, size_t length, struct sha256 *name,
               struct error *err)
{
    *name = sha256_of(bytes, length);
    struct stat present;
    if (fstatat(store_fd, name->hex, &present, AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    __attribute__((cleanup(store_abandon))) struct store_draft draft = {.fd = -1};
    return store_begin(&draft, store_fd, err) && write_draft(&draft, bytes, length, err) &&
           publish(&draft, name, err);
}
