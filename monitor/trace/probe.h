// Loads the kernel programs of bpf/ and attaches them. This is all of eBPF tracing that needs root.
#pragma once

#include <stdint.h>

#include "bpf/control.h"
#include "common/channel.h"

// What the reader of one jail needs. The programs stay attached while `links` are open.
struct probe {
    struct fd_list links;
    struct fd_list programs, statistics; // the latter are the former's files in /proc
    int ring_fd;
    size_t ring_size;
    struct jail_state *state; // shared with the programs
};

// RING_SIZE is a power of two. PROBE is given to probe_close() whether or not this succeeds.
bool probe_open(struct probe *probe, uint64_t cgroup_id, size_t ring_size, struct error *err);

// How many events have not reached the ring so far. Needs no privilege.
uint64_t probe_lost(const struct probe *probe);

void probe_close(struct probe *probe);
#define auto_probe __attribute__((cleanup(probe_close))) struct probe
