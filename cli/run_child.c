#include "cli/run_child.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cli/run.h"
#include "cli/supervise.h"
#include "common/io.h"
#include "common/json.h"
#include "common/scope.h"

void run_outcome_clear(struct run_outcome *outcome)
{
    g_clear_pointer(&outcome->path, g_free);
}

static _Noreturn void run_and_answer(struct run_options options, const struct identity *identity,
                                     int channel)
{
    struct error err;
    g_autofree char *path = NULL;
    int status = run_skill(&options, identity, &path, &err);
    fflush(stdout);
    if (status < 0 ||
        !channel_send(channel,
                      json_pack("{s:i, s:o}", "status", status, "path", json_of_text(path)), NULL,
                      &err))
        channel_send_error(channel, &err);
    _exit(0);
}

// Returns whether any signal came before the child's answer.
static bool pass_signals_on(pid_t child, int signal_fd, int channel)
{
    bool any_came = false;
    struct pollfd fds[] = {{signal_fd, POLLIN}, {channel, POLLIN}};
    struct signalfd_siginfo signal;
    while (TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), -1)) > 0 && fds[0].revents &&
           read_exactly(signal_fd, &signal, sizeof signal)) {
        kill(child, (int)signal.ssi_signo);
        any_came = true;
    }
    return any_came;
}

bool run_in_child(const struct run_options *options, const struct identity *identity,
                  struct run_outcome *outcome, struct error *err)
{
    auto_fd ours = -1;
    auto_fd theirs = -1;
    auto_fd signal_fd = catch_stopping_signals(err);
    if (signal_fd < 0 || !channel_open(&ours, &theirs, err))
        return false;
    struct run_options tied = *options;
    tied.parent = getpid();
    fflush(stdout);
    pid_t child = fork();
    if (child < 0)
        return failure_errno(err, "cannot start a run");
    if (child == 0)
        run_and_answer(tied, identity, theirs);
    close_fd(&theirs);

    bool was_interrupted = pass_signals_on(child, signal_fd, ours);
    json_auto_t *answer = channel_receive(ours, NULL, err);
    waitpid(child, NULL, 0);
    if (!answer)
        return err->code == ECONNRESET && failure(err, "the process of a run died");
    *outcome = (struct run_outcome){(int)json_integer_at(answer, "status"),
                                    json_to_text(json_object_get(answer, "path")), was_interrupted};
    return true;
}
