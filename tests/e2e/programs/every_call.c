// Makes each recorded syscall in the current folder, in an order that never varies. Every read
// follows a write to the same thing, so that none is left out as a repeat.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)

static const long here = AT_FDCWD;
static char buffer[4096];
static struct iovec into = {buffer, sizeof buffer};
static struct iovec pieces[] = {{"one ", 4}, {"two", 3}};

static void names(void)
{
    CALL(mkdir, "d", 0755);
    CALL(mkdirat, here, "d/e", 0700);
    CALL(mkdir, "d", 0755);
    long folder = CALL(open, "d", O_RDONLY | O_DIRECTORY);
    CALL(creat, "d/a", 0644);
    CALL(openat, folder, "b \"odd\"\n\3771", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    CALL(openat, folder, "missing", O_RDWR | O_APPEND | O_NOFOLLOW);
    CALL(openat2, folder, "a", &(struct open_how){O_RDONLY}, sizeof(struct open_how));
    CALL(mknod, "fifo", S_IFIFO | 0600, 0L);
    CALL(mknodat, folder, "fifo", S_IFIFO | 0600, 0L);
    CALL(rename, "d/a", "d/c");
    CALL(renameat, folder, "c", here, "c");
    CALL(renameat2, here, "c", folder, "a", 1);
    CALL(link, "d/a", "hard");
    CALL(linkat, folder, "a", folder, "hard", AT_SYMLINK_FOLLOW);
    CALL(symlink, "d/a", "soft");
    CALL(symlinkat, "a", folder, "soft");
    CALL(getdents64, folder, buffer, sizeof buffer);
    CALL(getdents, CALL(open, ".", O_RDONLY), buffer, sizeof buffer);
    CALL(unlink, "hard");
    CALL(unlinkat, folder, "e", AT_REMOVEDIR);
    CALL(rmdir, "d");
    CALL(fchdir, folder);
    CALL(chdir, "..");
}

static void attributes(void)
{
    long fd = CALL(open, "f", O_RDWR | O_CREAT | O_TRUNC, 0666);
    CALL(chmod, "f", 0755);
    CALL(fchmod, fd, 04711);
    CALL(fchmodat, here, "f", 0600);
    CALL(truncate, "f", 10L);
    CALL(ftruncate, fd, 0L);
    CALL(fallocate, fd, 0L, 0L, 8L);
    CALL(chown, "f", -1, -1);
    CALL(lchown, "f", -1, -1);
    CALL(fchown, fd, -1, -1);
    CALL(fchownat, here, "f", -1, -1, AT_SYMLINK_NOFOLLOW);
    CALL(utime, "f", NULL);
    CALL(utimes, "f", NULL);
    CALL(futimesat, here, "f", NULL);
    CALL(utimensat, fd, NULL, NULL, 0);
    CALL(setxattr, "missing", "user.a", "v", 1L, 0L);
    CALL(lsetxattr, "missing", "user.a", "v", 1L, 0L);
    CALL(fsetxattr, -1, "user.a", "v", 1L, 0L);
    CALL(removexattr, "missing", "user.a");
    CALL(lremovexattr, "missing", "user.a");
    CALL(fremovexattr, -1, "user.a");
}

static void bytes(void)
{
    long fd = CALL(memfd_create, "memory", 0L);
    long other = CALL(memfd_create, "other", 0L);
    CALL(pwrite64, fd, "\0\1\tbinary\377", 10L, 0L);
    CALL(pread64, fd, buffer, 4L, 0L);
    CALL(pwritev, fd, pieces, 2, 0L, 0L);
    CALL(preadv, fd, &into, 1, 0L, 0L);
    CALL(pwritev2, fd, pieces, 2, 0L, 0L, 0L);
    CALL(preadv2, fd, &into, 1, 0L, 0L, 0L);
    CALL(write, fd, memset(buffer, 1, sizeof buffer), sizeof buffer);
    CALL(mmap, NULL, 4096L, PROT_READ, MAP_PRIVATE, fd, 0L);
    CALL(copy_file_range, fd, &(long){0}, other, NULL, 3L, 0L);

    int first[2], second[2];
    CALL(pipe, first);
    CALL(pipe2, second, O_CLOEXEC);
    CALL(write, first[1], "hello\n", 6L);
    CALL(read, first[0], buffer, 100L);
    CALL(writev, first[1], pieces, 2);
    CALL(readv, first[0], &into, 1);
    CALL(vmsplice, first[1], pieces, 2L, 0L);
    CALL(tee, first[0], second[1], 7L, 0L);
    CALL(splice, second[0], NULL, other, NULL, 7L, 0L);
    CALL(sendfile, first[1], fd, &(long){0}, 3L);
    CALL(dup, fd);
    CALL(dup2, fd, 40);
    CALL(dup3, fd, 41, O_CLOEXEC);
    CALL(fcntl, fd, F_DUPFD_CLOEXEC, 50);
}

static void system_v(void)
{
    struct {
        long type;
        char text[4];
    } message = {1, "abc"};
    long queue = CALL(msgget, IPC_PRIVATE, 0600);
    CALL(msgsnd, queue, &message, 4L, 0L);
    CALL(msgrcv, queue, &message, 4L, 0L, 0L);
    CALL(shmat, CALL(shmget, IPC_PRIVATE, 4096L, 0600), NULL, 0L);
    CALL(mq_timedsend, -1, "abc", 3L, 0, NULL);
}

static void sockets(void)
{
    struct sockaddr_un named = {AF_UNIX, "socket"};
    long server = CALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CALL(bind, server, &named, sizeof named);
    CALL(listen, server, 5);
    for (int i = 0; i < 2; i++)
        CALL(connect, CALL(socket, AF_UNIX, SOCK_STREAM, 0), &named, sizeof named);
    CALL(accept, server, NULL, NULL);
    CALL(shutdown, CALL(accept4, server, NULL, NULL, 0L), 2);

    struct sockaddr_in own = {AF_INET, htons(4321), {htonl(INADDR_LOOPBACK)}};
    struct mmsghdr out = {{&own, sizeof own, pieces, 2}}, in = {{NULL, 0, &into, 1}};
    long udp = CALL(socket, AF_INET, SOCK_DGRAM, 0);
    CALL(bind, udp, &own, sizeof own);
    CALL(sendto, udp, "ping", 4L, MSG_NOSIGNAL, &own, sizeof own);
    CALL(recvfrom, udp, buffer, 100L, 0, NULL, NULL);
    CALL(sendmsg, udp, &out.msg_hdr, 0);
    CALL(recvmsg, udp, &in.msg_hdr, 0);
    CALL(sendmmsg, udp, &out, 1, 0);
    CALL(recvmmsg, udp, &in, 1, 0, NULL);
    CALL(socketpair, AF_UNIX, SOCK_DGRAM, 0, buffer);
}

static void ignore(int number)
{
    (void)number;
}

static void processes(char *self)
{
    char *again[] = {self, "again", "", NULL};
    siginfo_t queued = {.si_code = SI_QUEUE};
    signal(SIGUSR1, ignore);
    CALL(kill, getpid(), SIGUSR1);
    CALL(tkill, getpid(), SIGUSR1);
    CALL(tgkill, getpid(), getpid(), SIGUSR1);
    CALL(rt_sigqueueinfo, getpid(), SIGUSR1, &queued);
    CALL(rt_tgsigqueueinfo, getpid(), getpid(), SIGUSR1, &queued);
    CALL(pidfd_send_signal, CALL(pidfd_open, getpid(), 0), SIGUSR1, NULL, 0L);

    // Only a process that is being traced is told of a SIGCHLD that it ignores.
    sigset_t quiet;
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGCHLD);
    sigprocmask(SIG_BLOCK, &quiet, NULL);
    if (fork() == 0) {
        CALL(execve, "missing", again, NULL);
        CALL(execve, self, again, NULL);
    }
    wait(NULL);
    if (syscall(SYS_fork) == 0)
        CALL(execveat, CALL(open, self, O_PATH), "", again, NULL, AT_EMPTY_PATH);
    wait(NULL);
    if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        _exit(4);
    wait(NULL);
    pid_t child = fork();
    if (child == 0)
        pause();
    CALL(kill, child, SIGKILL);
    wait(NULL);
}

int main(int count, char **arguments)
{
    if (count > 1)
        return 3;
    names();
    attributes();
    bytes();
    system_v();
    sockets();
    processes(arguments[0]);
}
