// The seccomp filter that stops a jail for its tracer, at the calls of the table and no others.
#pragma once

#include <glib.h>

// An array of struct sock_filter. It allows all else, and leaves other ABIs to the jail's filters.
GBytes *stops_compile(void);
