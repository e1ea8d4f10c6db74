// Where on this host a jail's cgroups go.
#pragma once

#include "sandbox/jail/cgroup.h"

// Sets the layout, tree_count and parent_fd.
bool cgroup_find_parents(struct cgroup *cgroup, struct error *err);
