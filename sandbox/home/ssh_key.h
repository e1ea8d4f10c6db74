// SSH keys in OpenSSH's own format. Their numbers are random bytes, so tools read them and print
// their public halves, but no signature of theirs verifies.
#pragma once

#include "sandbox/home/template.h"

struct ssh_key {
    char *private_text;
    char *public_text;
};

// TYPE is "ssh-ed25519" or "ssh-rsa". The pieces of the private text that hold nothing public go
// to the filler's secrets.
struct ssh_key ssh_key_make(struct filler *filler, const char *type, const char *comment);
