#include "cli/printout.h"

#include <fcntl.h>

#include "common/io.h"
#include "common/json.h"
#include "common/scope.h"

enum { BLOCK_BYTES = 64 << 10 };

static FILE *open_stream(int channel, struct error *err)
{
    int ends[2] = {-1, -1};
    FILE *out = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[1], "w") : NULL;
    auto_fd read_end = ends[0];
    if (!out) {
        error_set(err, errno, "cannot make a pipe for the results");
        close_fd(&ends[1]);
    } else if (!channel_send(channel, json_object(), FD_LIST(read_end), err)) {
        g_clear_pointer(&out, fclose);
    }
    return out;
}

bool printout_serve(int channel, printer *print, void *context, struct error *err)
{
    FILE *out = open_stream(channel, err);
    if (!out)
        return false;
    int status = print(out, context, err);
    // A write fails only when nobody is reading any more, and the status is still wanted then.
    fclose(out);
    return status >= 0 && channel_send(channel, json_pack("{s:i}", "status", status), NULL, err);
}

static bool copy_out(int fd, struct error *err)
{
    char block[BLOCK_BYTES];
    fflush(stdout);
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0;)
        if (!write_all(STDOUT_FILENO, block, (size_t)count))
            return errno == EPIPE || failure_errno(err, "cannot write to standard output");
    return true;
}

int printout_relay(struct worker *worker, struct error *err)
{
    auto_fd_list fds = {0};
    json_auto_t *start = worker_receive(worker, &fds, err);
    if (!start || !copy_out(fds.fd[0], err))
        return -1;
    fd_list_close(&fds);
    json_auto_t *end = worker_receive(worker, NULL, err);
    return end ? (int)json_integer_at(end, "status") : -1;
}
