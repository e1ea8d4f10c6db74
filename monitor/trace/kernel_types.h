// Cuts the kernel's description of its types down to what our programs use.
//
// Given all of it, libbpf copies some megabytes and then searches them once for each structure,
// which would be most of a short run's time. This takes one pass.
#pragma once

#include <bpf/btf.h>

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

// The structures that WANTED names, as the running kernel lays them out, with the members that
// WANTED gives them. Returns a descriptor of raw BTF, or -1 when libbpf had better do it all.
int kernel_types_excerpt(const struct btf *wanted);
