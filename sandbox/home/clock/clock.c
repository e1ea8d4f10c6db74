// Preloaded into every program of the next-year variant: puts the calendar 366 days ahead.
//
// libfaketime 0.9.10 cannot do this job. Whichever way it treats the monotonic clock, Python's
// time.sleep() fails or its Event.wait() hangs, and it maps one writable file into every process,
// which makes each seem to pass data to all the others.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <time.h>

enum { AHEAD_S = 366 * 24 * 3600 };

// Declares `real`, the C library's own function. Threads that race here store the same value.
#define FIND_REAL(name) FIND_REAL_BY(name, dlsym(RTLD_NEXT, #name))
#define FIND_REAL_BY(name, search)                                                                 \
    static __typeof__(name) *_Atomic real;                                                         \
    if (!real)                                                                                     \
    real = (__typeof__(name) *)(search)

// Before glibc 2.36, dlsym() gives condition variables in their older, incompatible layout.
static void *find_current(const char *name)
{
    void *current = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return current ? current : dlsym(RTLD_NEXT, name);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

int clock_gettime(clockid_t clock, struct timespec *now)
{
    FIND_REAL(clock_gettime);
    int result = real(clock, now);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        now->tv_sec += AHEAD_S;
    return result;
}

int gettimeofday(struct timeval *now, void *zone)
{
    FIND_REAL(gettimeofday);
    int result = real(now, zone);
    if (result == 0)
        now->tv_sec += AHEAD_S;
    return result;
}

time_t time(time_t *copy)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (copy)
        *copy = now.tv_sec;
    return now.tv_sec;
}

// The kernel goes by the true calendar. A condition variable does not tell its clock, but only a
// deadline on the calendar can be anywhere near today's date.
static struct timespec true_deadline(const struct timespec *deadline)
{
    struct timespec moved = *deadline;
    if (moved.tv_sec > time(NULL) - AHEAD_S)
        moved.tv_sec -= AHEAD_S;
    return moved;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until, struct timespec *left)
{
    FIND_REAL(clock_nanosleep);
    struct timespec moved = flags & TIMER_ABSTIME ? true_deadline(until) : *until;
    return real(clock, flags, &moved, left);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    FIND_REAL(sem_timedwait);
    struct timespec moved = true_deadline(deadline);
    return real(semaphore, &moved);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline)
{
    FIND_REAL_BY(pthread_cond_timedwait, find_current("pthread_cond_timedwait"));
    struct timespec moved = true_deadline(deadline);
    return real(condition, mutex, &moved);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
