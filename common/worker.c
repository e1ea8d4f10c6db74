#include "common/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/scope.h"

// A sanitizer reports on stderr. Otherwise a worker has no business with the user's terminal.
#ifdef SKILLRUN_SANITIZE
enum { LAST_SILENCED_FD = STDOUT_FILENO };
#else
enum { LAST_SILENCED_FD = STDERR_FILENO };
#endif

bool close_other_fds(const struct fd_list *keep, struct error *err)
{
    for (unsigned first = STDERR_FILENO + 1;;) {
        unsigned kept = G_MAXUINT;
        for (size_t i = 0; i < keep->count; i++)
            if (keep->fd[i] >= (int)first)
                kept = MIN(kept, (unsigned)keep->fd[i]);
        if (kept > first && close_range(first, kept - 1, 0) != 0)
            return failure_errno(err, "cannot close inherited descriptors");
        if (kept == G_MAXUINT)
            return true;
        first = kept + 1;
    }
}

bool leave_terminal(struct error *err)
{
    auto_fd null = open("/dev/null", O_RDWR | O_CLOEXEC);
    bool left = null >= 0 && setsid() >= 0;
    for (int fd = STDIN_FILENO; left && fd <= LAST_SILENCED_FD; fd++)
        left = dup2(null, fd) >= 0;
    return left || failure_errno(err, "cannot detach from the terminal");
}

bool die_with_parent(pid_t parent, struct error *err)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        return failure_errno(err, "cannot tie a process's life to its parent's");
    return getppid() == parent || failure(err, "the parent process has died");
}

static _Noreturn void run_body(worker_main *body, void *context, int channel,
                               const struct fd_list *keep)
{
    struct fd_list kept = keep ? *keep : (struct fd_list){0};
    g_assert(kept.count < CHANNEL_MAX_FDS);
    kept.fd[kept.count++] = channel;

    struct error err;
    if (close_other_fds(&kept, &err) && leave_terminal(&err) && body(channel, context, &err))
        _exit(0);
    channel_send_error(channel, &err);
    _exit(EXIT_TROUBLE);
}

bool worker_start(struct worker *worker, const char *name, worker_main *body, void *context,
                  const struct fd_list *keep, struct error *err)
{
    auto_fd ours = -1;
    auto_fd theirs = -1;
    if (!channel_open(&ours, &theirs, err))
        return false;
    pid_t pid = fork();
    if (pid < 0)
        return failure_errno(err, "cannot start the %s worker", name);
    if (pid == 0) {
        prctl(PR_SET_NAME, name);
        run_body(body, context, theirs, keep);
    }
    *worker = (struct worker){name, pid, take_fd(&ours)};
    return true;
}

static void explain_death(const struct worker *worker, struct error *err)
{
    // WNOWAIT keeps the pid ours until worker_stop().
    siginfo_t end = {0};
    waitid(P_PID, (id_t)worker->pid, &end, WEXITED | WNOWAIT);
    if (end.si_code == CLD_EXITED)
        error_set(err, 0, "the %s worker ended early, with status %d", worker->name, end.si_status);
    else
        error_set(err, 0, "the %s worker died: %s", worker->name, strsignal(end.si_status));
}

json_t *worker_receive(struct worker *worker, struct fd_list *fds, struct error *err)
{
    json_t *message = channel_receive(worker->channel, fds, err);
    if (!message && err->code == ECONNRESET)
        explain_death(worker, err);
    return message;
}

bool worker_send(struct worker *worker, json_t *message, const struct fd_list *fds,
                 struct error *err)
{
    if (channel_send(worker->channel, message, fds, err))
        return true;
    // A worker that has gone may have left its reason.
    if (err->code == EPIPE || err->code == ECONNRESET)
        while ((message = worker_receive(worker, NULL, err)))
            json_decref(message);
    return false;
}

void worker_stop(struct worker *worker)
{
    if (worker->pid <= 0)
        return;
    kill(worker->pid, SIGKILL);
    waitpid(worker->pid, NULL, WNOHANG);
    close_fd(&worker->channel);
    worker->pid = 0;
}
