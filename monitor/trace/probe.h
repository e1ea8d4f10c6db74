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
    uint64_t skipped_before;  // this jail joined a pool
};

// RING_SIZE is a power of two. PROBE is given to probe_close() whether or not this succeeds.
bool probe_open(struct probe *probe, uint64_t cgroup_id, size_t ring_size, struct error *err);

// How many events have not reached the ring so far. Needs no privilege.
uint64_t probe_lost(const struct probe *probe);

void probe_close(struct probe *probe);
#define auto_probe __attribute__((cleanup(probe_close))) struct probe

// One set of programs for many jails. Attaching just after a detach waits on the kernel, and each
// attached program costs every syscall on the host. A slot serves one jail at a time.
struct probe_pool {
    struct probe shared; // the programs; it has no ring and no state
    int jails_fd, slots_fd;
    unsigned count;
    int *ring_fds;
};

// POOL is given to probe_pool_close() whether or not this succeeds.
bool probe_pool_open(struct probe_pool *pool, unsigned count, size_t ring_size, struct error *err);
// Closes this process's copy. Once is enough, and a zeroed pool is left alone.
void probe_pool_close(struct probe_pool *pool);

// As probe_open(), in a SLOT whose earlier jail and reader have ended. PROBE holds no link.
bool probe_join(struct probe *probe, const struct probe_pool *pool, unsigned slot,
                uint64_t cgroup_id, struct error *err);
