// Workers: the child processes in which the skill's bytes are parsed.
//
// A worker starts with the launcher's privileges and none of its descriptors but those named. It
// does what needs privilege, calls worker_confine(), and only then reads anything of the skill's.
#pragma once

#include <sys/types.h>

#include "common/channel.h"
#include "common/identity.h"

struct worker {
    const char *name; // for messages: "the NAME worker"
    pid_t pid;        // 0 when none has been started
    int channel;
};

// A worker's body. If it fails, its error is the next thing that the launcher receives.
typedef bool worker_main(int channel, void *context, struct error *err);

// Forks, so CONTEXT may point at anything of the caller's. KEEP may be NULL; a -1 in it is skipped.
bool worker_start(struct worker *worker, const char *name, worker_main *body, void *context,
                  const struct fd_list *keep, struct error *err);

// As channel_send() and channel_receive(), with an error that says so when the worker has died.
bool worker_send(struct worker *worker, json_t *message, const struct fd_list *fds,
                 struct error *err);
json_t *worker_receive(struct worker *worker, struct fd_list *fds, struct error *err);

// Ends the worker. Does not wait for it, since closing a capture socket takes the kernel a while.
void worker_stop(struct worker *worker);
#define auto_worker __attribute__((cleanup(worker_stop))) struct worker

struct confinement {
    const struct identity *identity;
    // The folder that becomes "/", reached with its owner's access; -1 for an empty root.
    int root_fd;
    bool writes_files; // may create, rename and remove files beneath its root
    bool reads_jail;   // may take identity->run's file access with identity_use_files_of()
    const char *const *extra_calls; // syscalls beyond those of computing, NULL-terminated; or NULL
};

// Leaves this process with the run's id, no capability, that root, and a seccomp filter under
// which it can start no program and open no socket. Any other call fails with ENOSYS.
bool worker_confine(const struct confinement *confinement, struct error *err);

// The same, except that it joins a jail's user namespace and may look into the processes there.
bool worker_confine_as_tracer(const struct confinement *confinement, int jail_pidfd,
                              struct error *err);

// In a new child: closes every descriptor above stderr but those in KEEP.
bool close_other_fds(const struct fd_list *keep, struct error *err);
// In a new child: starts a session with /dev/null for its standard streams. Ctrl-C then reaches
// the launcher alone, which finishes the logs.
bool leave_terminal(struct error *err);
// Call it after the last change of user or of file access, which would undo it.
bool die_with_parent(pid_t parent, struct error *err);
