// Descriptors that close with their scope. Memory uses GLib's g_autofree and g_autoptr, and JSON
// values jansson's json_auto_t.
#pragma once

#include <dirent.h>
#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

// Closes *fd unless it is -1, and leaves errno alone so that it can still be reported.
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

// Hands a descriptor over to a new owner.
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define auto_fd __attribute__((cleanup(close_fd))) int

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
