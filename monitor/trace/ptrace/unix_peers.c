#include "monitor/trace/ptrace/unix_peers.h"

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "bpf/mix.h"

// Far above what a jail can have open at once. Past it a table starts again.
enum { MOST_ENTRIES = 1 << 18 };

enum side { CONNECTING, ACCEPTING, SIDES };

// Each maps one number to another.
struct unix_peers {
    uint64_t salt;
    GHashTable *own, *peer;    // an inode to a token
    GHashTable *bound;         // the digest of a name to an inode
    GHashTable *counts[SIDES]; // a listener and a process to their connections so far
};

UnixPeers *unix_peers_new(void)
{
    UnixPeers *peers = g_new0(UnixPeers, 1);
    peers->salt = (uint64_t)g_get_monotonic_time();
    peers->own = g_hash_table_new(NULL, NULL);
    peers->peer = g_hash_table_new(NULL, NULL);
    peers->bound = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDES; side++)
        peers->counts[side] = g_hash_table_new(NULL, NULL);
    return peers;
}

static uint64_t get(GHashTable *table, uint64_t key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(table, GSIZE_TO_POINTER(key)));
}

static void set(GHashTable *table, uint64_t key, uint64_t value)
{
    if (g_hash_table_size(table) >= MOST_ENTRIES)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(value));
}

struct unix_ends unix_peers_find(const UnixPeers *peers, uint64_t inode)
{
    return (struct unix_ends){get(peers->own, inode) ?: inode, get(peers->peer, inode)};
}

void unix_peers_note_pair(UnixPeers *peers, uint64_t inode, uint64_t other_inode)
{
    set(peers->peer, inode, other_inode);
    set(peers->peer, other_inode, inode);
}

// The kernel gives both ends the name as it was bound, however the caller spelt it.
static uint64_t digest_of_name(const UnixPeers *peers, int fd, bool of_peer)
{
    struct sockaddr_un name = {0};
    socklen_t size = sizeof name;
    if ((of_peer ? getpeername(fd, &name, &size) : getsockname(fd, &name, &size)) != 0)
        return 0;
    uint64_t digest = mix(peers->salt, size);
    for (size_t i = 0; i < sizeof name.sun_path; i++)
        digest = mix(digest, (unsigned char)name.sun_path[i]);
    return digest;
}

void unix_peers_note_bind(UnixPeers *peers, int fd, uint64_t inode)
{
    set(peers->bound, digest_of_name(peers, fd, false), inode);
}

static void join(UnixPeers *peers, uint64_t inode, enum side side, uint64_t listener, pid_t process)
{
    uint64_t route = mix(mix(peers->salt, listener), (uint64_t)process);
    uint64_t earlier = get(peers->counts[side], route);
    set(peers->counts[side], route, earlier + 1);
    uint64_t connection = mix(route, earlier);
    set(peers->own, inode, mix(connection, side));
    set(peers->peer, inode, mix(connection, !side));
}

void unix_peers_note_connect(UnixPeers *peers, int fd, uint64_t inode, pid_t process)
{
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    uint64_t named = get(peers->bound, digest_of_name(peers, fd, true));
    if (type == SOCK_DGRAM)
        set(peers->peer, inode, named);
    else
        join(peers, inode, CONNECTING, named, process);
}

void unix_peers_note_accept(UnixPeers *peers, int fd, uint64_t inode)
{
    struct ucred client = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){sizeof client});
    join(peers, inode, ACCEPTING, get(peers->bound, digest_of_name(peers, fd, false)), client.pid);
}
