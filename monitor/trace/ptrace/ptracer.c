#include "monitor/trace/ptrace/ptracer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/scope.h"
#include "monitor/trace/ptrace/follower.h"
#include "monitor/trace/tracer.h"

// How stale the logs may be, and how long a pairing lasts.
enum { TICK_MS = 50 };

// One thread waits for the jail, and another for the launcher and the clock.
struct ptracer {
    const struct ptracer_setting *setting;
    int channel;
    pthread_t following;
    pthread_mutex_t lock; // over what follows
    Recorder *recorder;
    struct follower follower;
};

struct stop {
    pid_t id;
    int status;
};

static void interrupt(int signal)
{
    (void)signal;
}

// The following thread can be left with the last descriptor of a socket that lingers as it closes.
static void lock_patiently(struct ptracer *tracer)
{
    for (;;) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        if (pthread_mutex_timedlock(&tracer->lock, &deadline) == 0)
            return;
        pthread_kill(tracer->following, SIGURG);
    }
}

static bool serve_once(struct ptracer *tracer, bool has_request, struct error *err)
{
    struct follower *follower = &tracer->follower;
    pairing_end(&follower->pairing);
    json_auto_t *request = has_request ? channel_receive(tracer->channel, NULL, err) : NULL;
    bool is_last = json_is_true(json_object_get(request, "finish"));
    guint64 now_ns = is_last ? G_MAXUINT64 : (guint64)g_get_monotonic_time() * 1000;
    if ((has_request && !request) || !recorder_flush(tracer->recorder, now_ns, err))
        return false;
    if (!request)
        return true;
    json_t *answer = tracer_answer(tracer->recorder, follower->draft.lost);
    if (follower->has_met_process_limit && tracer->setting->reports_process_limit)
        json_object_set_new(answer, "limits_hit", json_pack("[s]", "processes"));
    return channel_send(tracer->channel, answer, NULL, err);
}

static void *serve_launcher(void *context)
{
    struct ptracer *tracer = context;
    for (struct error err;; pthread_mutex_unlock(&tracer->lock)) {
        bool has_request = poll(&(struct pollfd){tracer->channel, POLLIN}, 1, TICK_MS) > 0;
        lock_patiently(tracer);
        if (!serve_once(tracer, has_request, &err)) {
            channel_send_error(tracer->channel, &err);
            _exit(EXIT_TROUBLE);
        }
    }
}

// All that are waiting are taken before any goes on, or the newest could keep the rest waiting.
static bool handle_round(struct ptracer *tracer, struct stop first, GArray *round,
                         struct error *err)
{
    round->len = 0;
    for (struct stop stop = first; stop.id > 0;
         stop.id = waitpid(-1, &stop.status, __WALL | WNOHANG))
        g_array_append_val(round, stop);
    for (guint i = 0; i < round->len; i++) {
        struct stop stop = g_array_index(round, struct stop, i);
        if (!follower_handle(&tracer->follower, stop.id, stop.status, err))
            return false;
    }
    return true;
}

// Returns with the lock held, and only on failure.
static bool follow_jail(struct ptracer *tracer, struct error *err)
{
    g_autoptr(GArray) round = g_array_new(FALSE, FALSE, sizeof(struct stop));
    for (;; pthread_mutex_unlock(&tracer->lock)) {
        struct stop stop;
        stop.id = waitpid(-1, &stop.status, __WALL);
        int cause = stop.id < 0 ? errno : 0;
        // The jail has ended. The launcher still has its last request to make.
        if (cause == ECHILD)
            for (;;)
                poll(NULL, 0, -1);
        pthread_mutex_lock(&tracer->lock);
        errno = cause;
        if (cause != 0 && cause != EINTR)
            return failure_errno(err, "cannot wait for the jail");
        if (!handle_round(tracer, stop, round, err))
            return false;
    }
}

static bool confine(const struct ptracer_setting *setting, struct error *err)
{
    // clang-format off
    static const char *const calls[] = {
        "ptrace", "wait4", "process_vm_readv", "pidfd_open", "pidfd_getfd", "kcmp", "readlink",
        "getsockopt", "getsockname", "getpeername", "sched_setaffinity", "getcpu", NULL,
    };
    // clang-format on
    auto_fd proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto_fd jail = setting->jail_pidfd;
    if (proc < 0)
        return failure_errno(err, "cannot open /proc");
    struct confinement confinement = {setting->identity, proc, .extra_calls = calls};
    return worker_confine_as_tracer(&confinement, jail, err);
}

static bool run_ptracer(int channel, void *context, struct error *err)
{
    const struct ptracer_setting *setting = context;
    if (!follower_seize(setting->jail_pid, err) || !confine(setting, err))
        return false;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = interrupt}, NULL);

    struct ptracer *tracer = g_new0(struct ptracer, 1);
    tracer->setting = setting;
    tracer->channel = channel;
    tracer->following = pthread_self();
    pthread_mutex_init(&tracer->lock, NULL);
    struct recorder_setting logs = setting->logs;
    logs.notify = tracer_send_notice;
    logs.context = &tracer->channel;
    Recorder *recorder = tracer->recorder = recorder_new(&logs);

    pthread_t server;
    if (follower_start(&tracer->follower, setting->jail_pid, recorder, logs.refusal, err) &&
        channel_send(channel, json_object(), NULL, err)) {
        errno = pthread_create(&server, NULL, serve_launcher, tracer);
        if (errno != 0)
            error_set(err, errno, "cannot start a thread of the tracer");
        else
            follow_jail(tracer, err);
    }
    // The other thread may be waiting for the lock, so nothing is freed.
    channel_send_error(channel, err);
    _exit(EXIT_TROUBLE);
}

bool ptracer_start(struct worker *worker, struct ptracer_setting *setting, struct error *err)
{
    return worker_start(
        worker, "tracer", run_ptracer, setting,
        FD_LIST(setting->jail_pidfd, setting->logs.events_fd, setting->logs.strace_fd), err);
}
