#include "monitor/trace/ptrace/pairing.h"

#include <unistd.h>

enum { LEAD_TO_PAIR = 4 };

void pairing_start(struct pairing *pairing)
{
    *pairing = (struct pairing){.tracer = gettid()};
    sched_getaffinity(0, sizeof pairing->tracer_processors, &pairing->tracer_processors);
}

// Whatever fails here costs only time.
static void pair_with(struct pairing *pairing, pid_t thread)
{
    cpu_set_t here, *theirs = &pairing->partner_processors;
    int processor = sched_getcpu();
    if (processor < 0 || sched_getaffinity(thread, sizeof *theirs, theirs) != 0 ||
        !CPU_ISSET(processor, theirs) || CPU_COUNT(&pairing->tracer_processors) < 2)
        return;
    CPU_ZERO(&here);
    CPU_SET(processor, &here);
    pairing->partner = thread;
    sched_setaffinity(pairing->tracer, sizeof here, &here);
    sched_setaffinity(thread, sizeof here, &here);
}

void pairing_note_stop(struct pairing *pairing, pid_t thread)
{
    if (pairing->lead == 0)
        pairing->candidate = thread;
    if (thread != pairing->candidate) {
        pairing->lead--;
    } else if (pairing->lead < LEAD_TO_PAIR && ++pairing->lead == LEAD_TO_PAIR &&
               thread != pairing->partner) {
        pairing_end(pairing);
        pair_with(pairing, thread);
        pairing->lead = LEAD_TO_PAIR;
    }
}

void pairing_end_with(struct pairing *pairing, pid_t thread, bool is_gone)
{
    if (thread == 0 || thread != pairing->partner)
        return;
    if (!is_gone)
        sched_setaffinity(thread, sizeof(cpu_set_t), &pairing->partner_processors);
    sched_setaffinity(pairing->tracer, sizeof(cpu_set_t), &pairing->tracer_processors);
    pairing->partner = 0;
    pairing->lead = 0;
}

void pairing_end(struct pairing *pairing)
{
    pairing_end_with(pairing, pairing->partner, false);
}
