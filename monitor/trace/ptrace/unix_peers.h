// Which unix socket is at the other end of which, worked out from the calls that join them.
//
// A connection is known by the listener's name, the process that made it, and how many that
// process had made before. Both ends can tell those, whichever call is seen first.
#pragma once

#include <glib.h>
#include <stdint.h>

// Tokens, as in struct raw_object. `peer` is 0 for none.
struct unix_ends {
    uint64_t own, peer;
};

typedef struct unix_peers UnixPeers;

UnixPeers *unix_peers_new(void);

struct unix_ends unix_peers_find(const UnixPeers *peers, uint64_t inode);

// Each follows a call that has succeeded. FD is our own descriptor for the socket INODE.
void unix_peers_note_pair(UnixPeers *peers, uint64_t inode, uint64_t other_inode);
void unix_peers_note_bind(UnixPeers *peers, int fd, uint64_t inode);
void unix_peers_note_connect(UnixPeers *peers, int fd, uint64_t inode, pid_t process);
void unix_peers_note_accept(UnixPeers *peers, int fd, uint64_t inode);
