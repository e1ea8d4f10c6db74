// From a descriptor to what it really is: the kernel's own path, identity and socket addresses.
#pragma once

#include <linux/fcntl.h>
#include <linux/in.h>
#include <linux/magic.h>
#include <linux/stat.h>

#include "bpf/draft.h"
#include "bpf/jail.h"

// Datagrams, loopback connections and terminals deliver to something other than the descriptor that
// was written, so they share one box: a write to any makes the next read of each worth recording.
enum { COMMON_BOX = 1 };

static __always_inline __u64 mix(__u64 state, __u64 value)
{
    state = (state ^ value) * 0x9e3779b97f4a7c15;
    return (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
}

static __always_inline void enter_mount(struct walk *walk, struct mount *mount)
{
    walk->mount = (__u64)mount;
    walk->mount_root = (__u64)BPF_CORE_READ(mount, mnt.mnt_root);
}

static __always_inline struct mount *mount_of(struct vfsmount *inner)
{
    return (void *)inner - __builtin_preserve_field_info(((struct mount *)0)->mnt, 0);
}

static __always_inline long leave_mount(struct walk *walk)
{
    struct mount *mount = (struct mount *)walk->mount;
    struct mount *parent =
        walk->mount == walk->root_mount ? mount : BPF_CORE_READ(mount, mnt_parent);
    if (parent == mount) {
        walk->is_whole = true;
        return LOOP_END;
    }
    walk->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
    enter_mount(walk, parent);
    return LOOP_ON;
}

static long walk_up(__u32 index, struct loop *loop)
{
    struct walk *walk = &loop->draft->walk;
    struct dentry *dentry = (struct dentry *)walk->dentry;
    if (walk->dentry == walk->mount_root)
        return leave_mount(walk);

    __u64 length = BPF_CORE_READ(dentry, d_name.len) & LONGEST_NAME;
    __u64 start = (__u64)walk->start - length - 1;
    PIN(start);
    if (start >= RAW_MAX_PATH)
        return LOOP_END;
    walk->text[start] = '/';
    bpf_probe_read_kernel(walk->text + start + 1, length, BPF_CORE_READ(dentry, d_name.name));
    walk->start = start;

    // A memfd is its own parent.
    walk->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
    walk->is_whole = walk->dentry == (__u64)dentry;
    return walk->is_whole ? LOOP_END : LOOP_ON;
}

// Leaves in draft->walk the text of the struct path at ADDRESS; of one too long, its end.
__noinline int walk_path(struct draft *draft, __u64 address)
{
    if (!draft)
        return 0;
    struct path *path = (struct path *)address;
    struct walk *walk = &draft->walk;
    walk->dentry = (__u64)BPF_CORE_READ(path, dentry);
    walk->start = RAW_MAX_PATH;
    walk->is_whole = false;
    enter_mount(walk, mount_of(BPF_CORE_READ(path, mnt)));
    bpf_loop(RAW_MAX_PATH, walk_up, &(struct loop){draft}, 0);
    if (!walk->is_whole)
        draft->event.flags |= RAW_TRUNCATED;
    if (walk->start == RAW_MAX_PATH) {
        walk->start = RAW_MAX_PATH - 1;
        walk->text[RAW_MAX_PATH - 1] = '/';
    }
    return 0;
}

static __always_inline __u32 copy_path(struct draft *draft, const void *path, void *to)
{
    walk_path(draft, (__u64)path);
    __u64 start = draft->walk.start & (RAW_MAX_PATH - 1);
    bpf_probe_read_kernel(to, RAW_MAX_PATH - start, draft->walk.text + start);
    return RAW_MAX_PATH - start;
}

static __always_inline struct file *file_of(int fd)
{
    struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    struct file *file = NULL;
    if ((unsigned)fd < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof file, table->fd + fd);
    return file;
}

static __always_inline void identify_socket(struct opened *opened, struct file *file)
{
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *sock = BPF_CORE_READ(socket, sk);
    __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    __u16 protocol = BPF_CORE_READ(sock, sk_protocol);
    opened->sock = (__u64)sock;
    opened->has_path = false;
    opened->object.type = OBJECT_SOCKET;
    opened->inbox = opened->outbox = COMMON_BOX;

    if (family == AF_UNIX) {
        __u64 peer = (__u64)BPF_CORE_READ((struct unix_sock *)sock, peer);
        opened->object.type = OBJECT_UNIX;
        opened->object.inode = mix(settings.salt, (__u64)sock);
        opened->peer = peer ? mix(settings.salt, peer) : 0;
        opened->is_stream = peer && BPF_CORE_READ(sock, sk_type) == SOCK_STREAM;
        if (opened->is_stream) {
            opened->inbox = opened->object.inode;
            opened->outbox = opened->peer;
        }
    } else if (family == AF_INET || family == AF_INET6) {
        if (protocol == IPPROTO_TCP)
            opened->object.type = OBJECT_TCP;
        else if (protocol == IPPROTO_UDP)
            opened->object.type = OBJECT_UDP;
    }
}

// Fills draft->opened from the struct file at ADDRESS.
__noinline int identify_file(struct draft *draft, __u64 address)
{
    if (!draft || !address)
        return false;
    struct file *file = (struct file *)address;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct super_block *filesystem = BPF_CORE_READ(inode, i_sb);
    __u32 format = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    struct opened *opened = &draft->opened;
    *opened = (struct opened){.fd = -1, .file = address, .has_path = true};
    opened->object.inode = BPF_CORE_READ(inode, i_ino);
    opened->object.device = BPF_CORE_READ(filesystem, s_dev);
    opened->inbox = opened->outbox =
        mix(settings.salt + opened->object.device, opened->object.inode);

    if (format == S_IFREG || format == S_IFDIR) {
        opened->object.type = format == S_IFREG ? OBJECT_FILE : OBJECT_DIR;
        opened->size = BPF_CORE_READ(inode, i_size);
        return true;
    }
    unsigned long magic = BPF_CORE_READ(filesystem, s_magic);
    if (magic == SOCKFS_MAGIC) {
        identify_socket(opened, file);
    } else if (format == S_IFIFO) {
        opened->object.type = OBJECT_PIPE;
        opened->has_path = magic != PIPEFS_MAGIC;
        opened->is_stream = true;
    } else if (format == S_IFCHR || format == S_IFBLK) {
        opened->object.type = OBJECT_DEVICE;
        opened->inbox = opened->outbox = COMMON_BOX;
    } else {
        opened->object.type = OBJECT_OTHER;
        opened->has_path = format != 0;
    }
    return true;
}

__noinline int identify_fd(struct draft *draft, int fd)
{
    if (!draft || fd < 0)
        return false;
    if (draft->opened.fd != fd && !identify_file(draft, (__u64)file_of(fd)))
        return false;
    draft->opened.fd = fd;
    return true;
}

static __always_inline void map_ipv4(__u8 *ip, __u32 address)
{
    ip[10] = ip[11] = 0xff;
    __builtin_memcpy(ip + 12, &address, sizeof address);
}

static __always_inline void describe_socket(const struct opened *opened, struct raw_socket *out)
{
    struct sock *sock = (struct sock *)opened->sock;
    *out = (struct raw_socket){.peer = opened->peer};
    if (opened->object.type == OBJECT_UNIX)
        out->is_datagram = BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM;
    if (opened->object.type != OBJECT_TCP && opened->object.type != OBJECT_UDP)
        return;
    // Unlike skc_num, inet_sport outlasts a connection that has been refused.
    out->local_port = BPF_CORE_READ((struct inet_sock *)sock, inet_sport);
    out->port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_INET) {
        map_ipv4(out->local_ip, BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr));
        map_ipv4(out->ip, BPF_CORE_READ(sock, __sk_common.skc_daddr));
    } else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
        BPF_CORE_READ_INTO(&out->local_ip, sock, __sk_common.skc_v6_rcv_saddr);
        BPF_CORE_READ_INTO(&out->ip, sock, __sk_common.skc_v6_daddr);
    }
}

// A file that was never in a folder is a memfd, or one of the kernel's own such as an eventfd.
static __always_inline void describe_name(struct file *file, struct raw_object *object)
{
    struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    if (BPF_CORE_READ(dentry, d_hash.pprev))
        return;
    if (BPF_CORE_READ(dentry, d_parent) != dentry)
        object->is_deleted = true;
    else if (object->type == OBJECT_FILE)
        object->type = BPF_CORE_READ(file, f_inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC
                           ? OBJECT_OTHER
                           : OBJECT_MEMFD;
}

// Adds draft->opened as a field.
__noinline int add_object(struct draft *draft, __u32 slot)
{
    struct raw_field *field = draft ? open_field(draft, FIELD_OBJECT, slot) : NULL;
    if (!field)
        return 0;
    struct raw_object *object = (struct raw_object *)(field + 1);
    struct file *file = (struct file *)draft->opened.file;
    *object = draft->opened.object;
    __u32 size = sizeof *object;
    if (object->type >= OBJECT_UNIX) {
        describe_socket(&draft->opened, (struct raw_socket *)(object + 1));
        size += sizeof(struct raw_socket);
    } else if (draft->opened.has_path) {
        describe_name(file, object);
        size += copy_path(draft, __builtin_preserve_access_index(&file->f_path), object + 1);
    }
    close_field(draft, field, size);
    return 0;
}

// Adds the folder that FD stands for in a call such as openat().
__noinline int add_folder(struct draft *draft, __u32 slot, int fd)
{
    struct raw_field *field = draft ? open_field(draft, FIELD_FOLDER, slot) : NULL;
    if (!field)
        return 0;
    const void *path;
    if (fd == AT_FDCWD) {
        struct fs_struct *folders = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), fs);
        path = __builtin_preserve_access_index(&folders->pwd);
    } else {
        struct file *file = file_of(fd);
        if (!file)
            return 0;
        path = __builtin_preserve_access_index(&file->f_path);
    }
    close_field(draft, field, copy_path(draft, path, field + 1));
    return 0;
}
