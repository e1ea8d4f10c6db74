#include "monitor/trace/brake.h"

#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/scope.h"

enum {
    // Parts of the ring. The rest is for what is produced before the freeze has taken hold.
    FREEZE_ABOVE = 4,
    THAW_BELOW = 16,
    CHECK_EVERY_US = 500,
};

struct brake {
    const unsigned long *consumed, *produced;
    size_t ring_size;
    int wakes_fd, freeze_fd;
};

void brake_claim_priority(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
        setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static void give_up_priority(void)
{
    if (sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}) != 0)
        return;
    setpriority(PRIO_PROCESS, 0, 0);
}

static bool is_fuller_than(const struct brake *brake, size_t part)
{
    unsigned long consumed = __atomic_load_n(brake->consumed, __ATOMIC_ACQUIRE);
    return __atomic_load_n(brake->produced, __ATOMIC_ACQUIRE) - consumed > brake->ring_size / part;
}

// If the jail cannot be frozen, what is lost is counted.
static void *hold_back(void *context)
{
    const struct brake *brake = context;
    for (;;) {
        struct epoll_event wake;
        epoll_wait(brake->wakes_fd, &wake, 1, -1);
        if (!is_fuller_than(brake, FREEZE_ABOVE) || pwrite(brake->freeze_fd, "1", 1, 0) != 1)
            continue;
        do
            g_usleep(CHECK_EVERY_US);
        while (is_fuller_than(brake, THAW_BELOW) || pwrite(brake->freeze_fd, "0", 1, 0) != 1);
    }
    return NULL;
}

// A ring starts with a page for each of its two positions.
static const unsigned long *map_position(int ring_fd, off_t page)
{
    off_t size = getpagesize();
    void *position = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, ring_fd, page * size);
    return position == MAP_FAILED ? NULL : position;
}

bool brake_start(int ring_fd, size_t ring_size, int freeze_fd, struct error *err)
{
    auto_fd wakes_fd = epoll_create1(EPOLL_CLOEXEC);
    struct brake brake = {map_position(ring_fd, 0), map_position(ring_fd, 1), ring_size, wakes_fd,
                          freeze_fd};
    struct epoll_event each_wake = {.events = EPOLLIN | EPOLLET};
    if (!brake.consumed || !brake.produced || wakes_fd < 0 ||
        epoll_ctl(wakes_fd, EPOLL_CTL_ADD, ring_fd, &each_wake) != 0)
        return failure_errno(err, "cannot watch how full the event ring is");
    pthread_t thread;
    errno = pthread_create(&thread, NULL, hold_back, g_memdup2(&brake, sizeof brake));
    if (errno != 0)
        return failure_errno(err, "cannot start the thread that holds the jail back");
    take_fd(&wakes_fd);
    give_up_priority();
    return true;
}
