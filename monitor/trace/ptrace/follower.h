// Follows every thread of a jail from stop to stop: refuses what the policy refuses, and has the
// rest recorded.
//
// A call stops twice: by seccomp on its way in, and on its way out, where it is captured.
#pragma once

#include "monitor/trace/ptrace/draft.h"
#include "monitor/trace/ptrace/pairing.h"

struct follower {
    struct refusal_test refusal;
    GHashTable *tasks;         // an id to its struct task
    GQueue held;               // of new tasks whose parent has not yet reported them
    unsigned forks;            // calls under way that make a task
    struct task killed_parent; // the last that died in one of those
    uint64_t programs;
    bool has_met_process_limit;
    struct pairing pairing;
    struct draft draft;
};

// Attaches to the jail's first process, and so to all that will descend from it. They die with us.
bool follower_seize(pid_t first, struct error *err);

// Call it in the thread that did that, once its root is /proc. It lasts as long as the process.
bool follower_start(struct follower *follower, pid_t first, Recorder *recorder,
                    struct refusal_test refusal, struct error *err);

// Deals with what waitpid() said of thread ID, and lets it go on. If this fails, the tracer must
// exit, since the thread may be stopped in a call that the policy refuses.
bool follower_handle(struct follower *follower, pid_t id, int status, struct error *err);
