#include "common/user_namespace.h"

#include <fcntl.h>

#include "common/io.h"
#include "common/scope.h"

static bool sysctl_is(const char *path, const char *value)
{
    g_autofree char *text = read_setting(AT_FDCWD, path);
    return text && g_str_equal(g_strchomp(text), value);
}

bool with_user_namespace_remedy(struct error *err)
{
    if (err->code == ENOSPC)
        return with_remedy(err, "raise the sysctls user.max_*_namespaces, of which one is spent");
    if (err->code != EPERM && err->code != EACCES && err->code != ENOSYS)
        return false;
    if (sysctl_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"))
        return with_remedy(err, "AppArmor restricts user namespaces on this host: install the "
                                "profile in share/skillrun/apparmor (docs/install.md), or run "
                                "with sudo");
    if (sysctl_is("/proc/sys/kernel/unprivileged_userns_clone", "0"))
        return with_remedy(
            err, "set the sysctl kernel.unprivileged_userns_clone to 1, or run with sudo");
    return with_remedy(err, "something forbids user namespaces: in a container, use skillrun's "
                            "seccomp profile (docker/) and --security-opt apparmor=unconfined");
}
