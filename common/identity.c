#include "common/identity.h"

#include <glib.h>
#include <grp.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/places.h"

// Above the ranges that accounts, subordinate ids and container managers are given, and below
// 2^31, past which programs go wrong.
enum { RUN_ID_FIRST = 0x71000000, RUN_ID_COUNT = 0x01000000 };

typedef struct _cap_struct Capabilities;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capabilities, cap_free)

static bool read_id(const char *variable, unsigned *id, struct error *err)
{
    const char *text = getenv(variable);
    guint64 value;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, &value, NULL))
        return failure(err, "%s is not a number, so the invoking user is unknown", variable);
    *id = (unsigned)value;
    return true;
}

static bool adopt_invoking_user(struct owner *caller, struct error *err)
{
    if (getenv("SUDO_UID") &&
        (!read_id("SUDO_UID", &caller->uid, err) || !read_id("SUDO_GID", &caller->gid, err)))
        return false;
    const struct passwd *account = caller->uid == 0 ? NULL : getpwuid(caller->uid);
    if ((account ? initgroups(account->pw_name, caller->gid) : setgroups(0, NULL)) != 0)
        return failure_errno(err, "cannot take the invoking user's groups");
    identity_use_files_of(*caller);
    if (identity_use_files_of(*caller).uid != caller->uid)
        return failure(err, "cannot take the invoking user's file access");
    return true;
}

bool identity_discover(struct identity *identity, struct error *err)
{
    identity->is_root = geteuid() == 0;
    identity->caller = identity->run = (struct owner){geteuid(), getegid()};
    if (!identity->is_root)
        return true;

    unsigned random;
    if (getrandom(&random, sizeof random, 0) < 0)
        return failure_errno(err, "cannot choose a user id for the run");
    identity->run.uid = identity->run.gid = RUN_ID_FIRST + random % RUN_ID_COUNT;
    return adopt_invoking_user(&identity->caller, err);
}

struct owner identity_owner_for(const struct identity *identity, int fd)
{
    struct stat status;
    if (identity->caller.uid == 0 && fstat(fd, &status) == 0)
        return (struct owner){status.st_uid, status.st_gid};
    return identity->caller;
}

struct owner identity_use_files_of(struct owner owner)
{
    int gid = setfsgid(owner.gid);
    return (struct owner){(uid_t)setfsuid(owner.uid), (gid_t)gid};
}

// If this fails, so does the access that it was for, with a better message.
bool identity_set_override(bool on)
{
    const cap_value_t override = CAP_DAC_OVERRIDE;
    cap_flag_value_t before = CAP_CLEAR;
    g_autoptr(Capabilities) held = cap_get_proc();
    cap_get_flag(held, override, CAP_EFFECTIVE, &before);
    cap_set_flag(held, CAP_EFFECTIVE, 1, &override, on ? CAP_SET : CAP_CLEAR);
    cap_set_proc(held);
    return before == CAP_SET;
}

void identity_restore_override(const bool *on)
{
    int saved = errno;
    identity_set_override(*on);
    errno = saved;
}

bool holds_capability(int capability)
{
    g_autoptr(Capabilities) held = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
    return value == CAP_SET;
}

static bool holds_only(Capabilities *kept, bool is_bounded)
{
    g_autoptr(Capabilities) held = cap_get_proc();
    if (!held || cap_compare(kept, held) != 0)
        return false;
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if ((is_bounded && cap_get_bound(capability) != 0) || cap_get_ambient(capability) != 0)
            return false;
    return true;
}

static bool drop_capabilities(Capabilities *kept, bool is_bounded, struct error *err)
{
    // The bounding set goes first: changing it takes a capability.
    for (cap_value_t capability = 0; is_bounded && capability < cap_max_bits(); capability++)
        if (cap_drop_bound(capability) != 0)
            return failure_errno(err, "cannot empty the capability bounding set");
    if (!kept || cap_reset_ambient() != 0 || cap_set_proc(kept) != 0)
        return failure_errno(err, "cannot drop capabilities");
    if (!holds_only(kept, is_bounded))
        return failure(err, "cannot drop capabilities: some are still held");
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return failure_errno(err, "cannot set no_new_privs");
    return true;
}

bool drop_all_capabilities(struct error *err)
{
    g_autoptr(Capabilities) none = cap_init();
    return drop_capabilities(none, true, err);
}

// Other processes of the run's id must not be able to read or steer this one.
static bool become_undumpable(struct error *err)
{
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 ||
           failure_errno(err, "cannot make this process undumpable");
}

bool identity_become_jail_user(struct error *err)
{
    return (setresgid(JAIL_GID, JAIL_GID, JAIL_GID) == 0 &&
            setresuid(JAIL_UID, JAIL_UID, JAIL_UID) == 0) ||
           failure_errno(err, "cannot become the jail's user");
}

bool identity_drop_to_tracer(struct error *err)
{
    g_autoptr(Capabilities) kept = cap_from_text("cap_sys_ptrace=ep");
    return identity_become_jail_user(err) && drop_capabilities(kept, true, err) &&
           become_undumpable(err);
}

static bool become_run(struct owner run, struct owner files, bool may_switch, struct error *err)
{
    // Capabilities must outlast the change of user, since the file access is set after it.
    struct owner saved = may_switch ? files : run;
    if (cap_set_secbits(SECBIT_NO_SETUID_FIXUP) != 0 ||
        setresgid(run.gid, run.gid, saved.gid) != 0 || setresuid(run.uid, run.uid, saved.uid) != 0)
        return failure_errno(err, "cannot change to user id %u", run.uid);
    identity_use_files_of(files);
    struct owner now = identity_use_files_of(files);
    if (getuid() != run.uid || geteuid() != run.uid || now.uid != files.uid || now.gid != files.gid)
        return failure(err, "cannot change to user id %u: the change did not hold", run.uid);
    return true;
}

bool identity_drop(const struct identity *identity, struct owner files, bool may_switch,
                   struct error *err)
{
    if (identity->is_root && !become_run(identity->run, files, may_switch, err))
        return false;
    // Who was never root cannot empty the bounding set, which no_new_privs makes idle.
    g_autoptr(Capabilities) none = cap_init();
    return drop_capabilities(none, identity->is_root || holds_capability(CAP_SETPCAP), err) &&
           become_undumpable(err);
}
