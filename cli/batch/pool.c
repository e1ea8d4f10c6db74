#include "cli/batch/pool.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "cli/supervise.h"

enum { TICK_MS = 200, ORPHAN_PAUSE_US = 2000, ORPHAN_TRIES = 5000 };

struct job {
    json_t *item; // NULL for a free slot
    pid_t pid;    // 0 once it has been reaped
};

struct state {
    const struct pool *pool;
    struct job *jobs;
    struct pollfd *waits; // each job's channel, then the signals
    unsigned busy;
    sigset_t mask_before;
};

static bool become_job(const struct state *state, pid_t parent, struct identity *identity,
                       struct error *err)
{
    for (unsigned i = 0; i <= state->pool->size; i++)
        close_fd(&state->waits[i].fd);
    sigprocmask(SIG_SETMASK, &state->mask_before, NULL);
    guint32 seed;
    auto_fd null = open("/dev/null", O_RDWR | O_CLOEXEC);
    // In a group of its own, Ctrl-C does not reach it, and one signal ends it with its run.
    if (setpgid(0, 0) != 0 || null < 0 || dup2(null, STDIN_FILENO) < 0 ||
        dup2(null, STDOUT_FILENO) < 0 || getrandom(&seed, sizeof seed, 0) < 0)
        return failure_errno(err, "cannot prepare the process of a task");
    g_random_set_seed(seed);
    return identity_discover(identity, err) && die_with_parent(parent, err);
}

static bool start_job(struct state *state, unsigned slot, json_t *item, struct error *err)
{
    auto_fd theirs = -1;
    if (!channel_open(&state->waits[slot].fd, &theirs, err))
        return false;
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return failure_errno(err, "cannot start a task");
    if (pid == 0) {
        struct identity identity;
        const struct pool *pool = state->pool;
        json_t *answer = become_job(state, parent, &identity, err)
                             ? pool->work(pool->context, &identity, item, slot, err)
                             : NULL;
        // Wrapped, since a record's "error" is not the channel's.
        if (!answer || !channel_send(theirs, json_pack("{s:o}", "answer", answer), NULL, err))
            channel_send_error(theirs, err);
        _exit(0);
    }
    setpgid(pid, pid);
    state->jobs[slot] = (struct job){json_incref(item), pid};
    state->busy++;
    return true;
}

static bool fill_slots(struct state *state, FILE *items, struct error *err)
{
    const struct pool *pool = state->pool;
    for (unsigned slot = 0; slot < pool->size; slot++)
        while (!state->jobs[slot].item) {
            json_auto_t *item = lines_next(items);
            if (!item)
                return true;
            if ((!pool->admit || pool->admit(pool->context, item)) &&
                !start_job(state, slot, item, err))
                return false;
        }
    return true;
}

static void reap(struct state *state)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        for (unsigned slot = 0; slot < state->pool->size; slot++)
            if (state->jobs[slot].pid == pid)
                state->jobs[slot].pid = 0;
}

static bool finish_job(struct state *state, unsigned slot, struct error *err)
{
    json_auto_t *item = g_steal_pointer(&state->jobs[slot].item);
    auto_fd channel = take_fd(&state->waits[slot].fd);
    json_auto_t *message = channel_receive(channel, NULL, err);
    state->busy--;
    return (message || err->code == ECONNRESET) &&
           state->pool->finish(state->pool->context, item, json_object_get(message, "answer"), err);
}

static bool serve(struct state *state, FILE *items, struct error *err)
{
    const struct pool *pool = state->pool;
    while (fill_slots(state, items, err)) {
        if (state->busy == 0)
            return true;
        if (TEMP_FAILURE_RETRY(poll(state->waits, pool->size + 1, TICK_MS)) < 0)
            return failure_errno(err, "cannot wait for the tasks");
        if (state->waits[pool->size].revents) {
            error_set(err, 0, "the batch was interrupted");
            err->code = EINTR;
            return false;
        }
        for (unsigned slot = 0; slot < pool->size; slot++)
            if (state->waits[slot].revents && !finish_job(state, slot, err))
                return false;
        reap(state);
        pool->tick(pool->context);
    }
    return false;
}

bool pool_run(const struct pool *pool, FILE *items, struct error *err)
{
    g_autofree struct job *jobs = g_new0(struct job, pool->size);
    g_autofree struct pollfd *waits = g_new(struct pollfd, pool->size + 1);
    struct state state = {pool, jobs, waits};
    for (unsigned i = 0; i <= pool->size; i++)
        waits[i] = (struct pollfd){-1, POLLIN};
    sigprocmask(SIG_BLOCK, NULL, &state.mask_before);
    fflush(stdout);
    bool is_done =
        (waits[pool->size].fd = catch_stopping_signals(err)) >= 0 && serve(&state, items, err);
    for (unsigned slot = 0; slot < pool->size; slot++) {
        if (jobs[slot].item && jobs[slot].pid > 0)
            kill(-jobs[slot].pid, SIGKILL);
        json_decref(jobs[slot].item);
    }
    for (unsigned i = 0; i <= pool->size; i++)
        close_fd(&waits[i].fd);
    // After a failure the signals stay blocked, so that the command can say why it ends.
    if (is_done)
        sigprocmask(SIG_SETMASK, &state.mask_before, NULL);
    return is_done;
}

void pool_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void pool_await_orphans(void)
{
    pid_t pid;
    for (int tries = 0; tries < ORPHAN_TRIES && (pid = waitpid(-1, NULL, WNOHANG)) >= 0;
         tries += pid == 0)
        if (pid == 0)
            g_usleep(ORPHAN_PAUSE_US);
}
