#include "cli/batch/lines.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/digest.h"
#include "common/github.h"
#include "common/io.h"
#include "sandbox/net/outbound.h"

int lines_new(struct error *err)
{
    int fd = memfd_create("list", MFD_CLOEXEC);
    if (fd < 0)
        error_set(err, errno, "cannot hold a list in memory");
    return fd;
}

bool lines_add(int fd, const json_t *value, struct error *err)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    size_t length = strlen(text);
    text[length] = '\n';
    return write_all(fd, text, length + 1) || failure_errno(err, "cannot write the list of tasks");
}

FILE *lines_open(int fd, struct error *err)
{
    auto_fd copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *lines = copy >= 0 && lseek(copy, 0, SEEK_SET) == 0 ? fdopen(copy, "r") : NULL;
    if (lines)
        take_fd(&copy);
    else
        error_set(err, errno, "cannot read the list of tasks");
    return lines;
}

json_t *lines_next(FILE *lines)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    return getline(&line, &room, lines) > 0 ? json_loads(line, 0, NULL) : NULL;
}

size_t lines_count(FILE *lines)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    size_t count = 0;
    while (getline(&line, &room, lines) > 0)
        count++;
    fseek(lines, 0, SEEK_SET);
    return count;
}

struct key key_of(json_t *value)
{
    json_auto_t *owned = value;
    g_autofree char *text = json_dumps(owned, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    struct sha256 hash = sha256_of(text, strlen(text));
    struct key key;
    g_strlcpy(key.hex, hash.hex, sizeof key.hex);
    return key;
}

uint32_t key_number(struct key key)
{
    key.hex[2 * sizeof(uint32_t)] = '\0';
    return (uint32_t)g_ascii_strtoull(key.hex, NULL, 16);
}

void forget_credentials(void)
{
    outbound_forget_credentials();
    github_forget_token();
}

struct errand {
    worker_main *body;
    void *context;
};

static bool run_errand(int channel, void *context, struct error *err)
{
    const struct errand *errand = context;
    forget_credentials();
    return errand->body(channel, errand->context, err);
}

json_t *ask_worker(const char *name, worker_main *body, void *context, const struct fd_list *keep,
                   struct error *err)
{
    auto_worker worker = {0};
    return worker_start(&worker, name, run_errand, &(struct errand){body, context}, keep, err)
               ? worker_receive(&worker, NULL, err)
               : NULL;
}
