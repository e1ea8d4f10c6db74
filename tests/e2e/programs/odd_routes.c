// odd_routes ROUTE: does something ordinary in an unusual way, to /tmp/note where it needs a file.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define NOTE "/tmp/note"

static char buffer[64];

static long read_from(long fd)
{
    return read((int)fd, buffer, sizeof buffer);
}

static long by_openat2(void)
{
    struct open_how how = {.flags = O_RDONLY, .resolve = RESOLVE_IN_ROOT};
    return read_from(syscall(SYS_openat2, open("/tmp", O_PATH), "/note", &how, sizeof how));
}

static long by_proc(void)
{
    snprintf(buffer, sizeof buffer, "/proc/self/fd/%d", open(NOTE, O_PATH));
    return read_from(open(buffer, O_RDONLY));
}

static long by_mmap(void)
{
    return (long)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(NOTE, O_RDONLY), 0);
}

static long by_shared_mmap(void)
{
    return (long)mmap(NULL, 1, PROT_READ, MAP_SHARED, open(NOTE, O_RDWR), 0);
}

static long by_sendfile(void)
{
    return sendfile(STDOUT_FILENO, open(NOTE, O_RDONLY), NULL, sizeof buffer);
}

static long by_splice(void)
{
    int ends[2];
    if (pipe(ends) != 0 || splice(open(NOTE, O_RDONLY), NULL, ends[1], NULL, sizeof buffer, 0) < 0)
        return -1;
    return vmsplice(ends[0], &(struct iovec){buffer, sizeof buffer}, 1, 0);
}

// The kernel cannot have paged in a name that seccomp never let it look at.
static long untouched_page(void)
{
    const char *name = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(NOTE, O_RDONLY), 0);
    syscall(SYS_chroot, name);
    open(name, O_RDONLY);
    return 0;
}

static long by_sendmmsg(void)
{
    enum { COUNT = 3 };
    struct sockaddr_in to[COUNT];
    struct iovec texts[COUNT] = {{"one", 3}, {"two", 3}, {"three", 5}};
    struct mmsghdr messages[COUNT];
    for (int i = 0; i < COUNT; i++) {
        to[i] = (struct sockaddr_in){AF_INET, htons(7001 + i), {htonl(INADDR_LOOPBACK)}};
        messages[i] = (struct mmsghdr){{&to[i], sizeof to[i], &texts[i], 1}};
    }
    return sendmmsg(socket(AF_INET, SOCK_DGRAM, 0), messages, COUNT, 0);
}

static long from_memory(void)
{
    int fd = memfd_create("hidden", 0);
    sendfile(fd, open("/usr/bin/true", O_RDONLY), NULL, 1 << 24);
    return syscall(SYS_execveat, fd, "", (char *[]){"innocent", "argument", NULL}, NULL,
                   AT_EMPTY_PATH);
}

static void *exec_with_many_arguments(void *unused)
{
    enum { COUNT = 1000 };
    static char texts[COUNT][100], *arguments[COUNT + 1];
    for (int i = 0; i < COUNT; i++) {
        snprintf(texts[i], sizeof texts[i], "%099d", i);
        arguments[i] = texts[i];
    }
    execv("/usr/bin/true", arguments);
    return unused;
}

static long from_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, exec_with_many_arguments, NULL);
    return pause();
}

static long foreign_abis(void)
{
    enum { I386_GETPID = 20, X32_BIT = 1 << 30 };
    long result = I386_GETPID;
    __asm__ volatile("int $0x80" : "+a"(result) : "b"(0x11), "c"(0x22) : "memory");
    syscall(X32_BIT | SYS_getuid);
    return 0;
}

int main(int count, char **arguments)
{
#define ROUTE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        long (*take)(void);
    } routes[] = {
        ROUTE(by_openat2),  ROUTE(by_proc),     ROUTE(by_mmap),        ROUTE(by_shared_mmap),
        ROUTE(by_sendfile), ROUTE(by_splice),   ROUTE(untouched_page), ROUTE(by_sendmmsg),
        ROUTE(from_memory), ROUTE(from_thread), ROUTE(foreign_abis),
    };
    for (size_t i = 0; count == 2 && i < sizeof routes / sizeof *routes; i++)
        if (strcmp(arguments[1], routes[i].name) == 0)
            return routes[i].take() < 0;
    return 2;
}
