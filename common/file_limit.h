// The limit on open descriptors, which is often a mere 1,024 until a process asks for more.
#pragma once

#include <sys/resource.h>

// Returns how many this process may now have.
static inline rlim_t raise_file_limit(void)
{
    struct rlimit files = {0, 0};
    getrlimit(RLIMIT_NOFILE, &files);
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0
               ? files.rlim_max
               : files.rlim_cur;
}
