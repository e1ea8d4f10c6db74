// Keeps the tracer on one processor with the thread that stops the most.
//
// The two take turns, and waking another processor at each turn would cost several times what the
// turn does. A pairing is short, and ends before the skill could hand it on or plan by it: at a
// fork, and at any call about affinity.
#pragma once

#include <sched.h>
#include <stdbool.h>

struct pairing {
    pid_t tracer;
    cpu_set_t tracer_processors, partner_processors; // as they were
    pid_t partner;                                   // or 0
    pid_t candidate;
    unsigned lead; // of the candidate's stops over all others'
};

// Call it in the tracing thread.
void pairing_start(struct pairing *pairing);

// THREAD has stopped for a call that makes no task.
void pairing_note_stop(struct pairing *pairing, pid_t thread);

void pairing_end(struct pairing *pairing);
// The same, but only if THREAD is the partner. IS_GONE when its id is no longer its own.
void pairing_end_with(struct pairing *pairing, pid_t thread, bool is_gone);
