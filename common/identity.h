// Who we are, and how each process stops being root.
//
// From identity_discover() on, files are reached as the caller: under sudo, the invoking user.
// Every process that outlives set-up then takes the run's id, which no account has, and keeps only
// the file access of the one owner whose files it works on.
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct owner {
    uid_t uid;
    gid_t gid;
};

struct identity {
    bool is_root;
    struct owner caller;
    struct owner run; // the jail's user on the host, and ours; the caller when there is no root
};

bool identity_discover(struct identity *identity, struct error *err);

// Whose access a process needs to work on FD: the caller's, except that root, who would otherwise
// need a capability, borrows the file's owner's.
struct owner identity_owner_for(const struct identity *identity, int fd);

// Becomes the run's id with the file access of FILES and no capability, for good. With
// MAY_SWITCH, identity_use_files_of() can then go between FILES and the run's id.
bool identity_drop(const struct identity *identity, struct owner files, bool may_switch,
                   struct error *err);

// Sets whose file access this thread has. Returns whose it was.
struct owner identity_use_files_of(struct owner owner);

// Lets root pass file permissions for the rest of the scope, to reach the kernel's own files.
#define WITH_ANY_FILE_ACCESS                                                                       \
    __attribute__((cleanup(identity_restore_override), unused)) bool override_before =             \
        identity_set_override(true)
bool identity_set_override(bool on);
void identity_restore_override(const bool *on);

// In the jail's user namespace: takes the one id that is mapped there, which is the run's.
bool identity_become_jail_user(struct error *err);
// The same, and then keeps only CAP_SYS_PTRACE, which counts for nothing outside that namespace.
bool identity_drop_to_tracer(struct error *err);

bool holds_capability(int capability);

// Empties all five capability sets, reads them back, and sets no_new_privs.
bool drop_all_capabilities(struct error *err);
