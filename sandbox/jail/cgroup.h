// The cgroups of one jail: its memory and process limits, and the handle by which the tracer
// recognises and holds it. Works on v2, v1 and hybrid hosts.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/worker.h"

// The v2 tree is always used. Memory and pids have their own trees unless the host is pure v2.
enum cgroup_tree { CGROUP_V2, CGROUP_V1_MEMORY, CGROUP_V1_PIDS, CGROUP_TREES };

struct cgroup {
    char name[32];
    int tree_count;
    int parent_fd[CGROUP_TREES];
    int fd[CGROUP_TREES];
    int join_fd[CGROUP_TREES]; // a v1 tree's "tasks"
    uint64_t id;               // as bpf_get_current_cgroup_id() gives it
    int freeze_fd;             // cgroup.freeze, open for writing
    const char *layout;        // "v2", "hybrid" or "v1"
    struct worker janitor;     // keeps our rights, to remove them however the launcher ends
};

// Needs root, or a delegated v2 tree. Also removes the cgroups that killed runs have left.
bool cgroup_create(struct cgroup *cgroup, const json_t *policy, struct error *err);

// Kills whatever is inside, and returns once the cgroups are gone. Does nothing to a zeroed struct.
void cgroup_destroy(struct cgroup *cgroup);

// Moves the calling process, which has one thread, into the v1 trees. clone3() does the v2 tree.
bool cgroup_join_v1(const struct cgroup *cgroup, struct error *err);

bool cgroup_hit_memory_limit(const struct cgroup *cgroup);
bool cgroup_hit_process_limit(const struct cgroup *cgroup);
int64_t cgroup_cpu_microseconds(const struct cgroup *cgroup);
