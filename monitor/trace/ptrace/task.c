#include "monitor/trace/ptrace/task.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "common/io.h"
#include "common/scope.h"

enum { SMALLEST_PAGE = 4096, USUAL_STRING = 256 };

static char *read_own_file(const struct task *task, const char *name)
{
    char path[32];
    g_snprintf(path, sizeof path, "%d/%s", task->id, name);
    return read_setting(AT_FDCWD, path);
}

// The kernel escapes a newline in the thread's name, so the skill cannot forge a line.
static uint64_t last_number_after(const char *status, const char *label, int base)
{
    const char *line = status ? strstr(status, label) : NULL;
    if (!line)
        return 0;
    const char *number = strchrnul(line + 1, '\n');
    while (g_ascii_isxdigit(number[-1]))
        number--;
    return strtoull(number, NULL, base);
}

bool task_learn_ids(struct task *task)
{
    g_autofree char *status = read_own_file(task, "status");
    task->process = (pid_t)last_number_after(status, "\nTgid:", 10);
    task->pid = (uint32_t)last_number_after(status, "\nNStgid:", 10);
    task->tid = (uint32_t)last_number_after(status, "\nNSpid:", 10);
    return task->tid != 0;
}

bool task_heeds_signal(const struct task *task, int signal)
{
    static const int stop_or_dump[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGQUIT,
                                       SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
                                       SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
    g_autofree char *status = read_own_file(task, "status");
    uint64_t heeded = last_number_after(status, "\nSigCgt:", 16);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_or_dump); i++)
        heeded |= 1ULL << (stop_or_dump[i] - 1);
    heeded &= ~last_number_after(status, "\nSigIgn:", 16);
    return heeded >> (signal - 1) & 1;
}

bool task_read_layout(const struct task *task, struct task_layout *layout)
{
    // Numbered as in proc(5).
    enum { STATE = 3, PARENT = 4, ARG_START = 48, ARG_END = 49, ENV_END = 51 };
    g_autofree char *stat = read_own_file(task, "stat");
    const char *field = stat ? strrchr(stat, ')') : NULL;
    uint64_t values[ENV_END + 1] = {0};
    for (int i = STATE; field && i <= ENV_END && (field = strchr(field + 1, ' ')); i++)
        values[i] = strtoull(field, NULL, 10);
    *layout = (struct task_layout){(pid_t)values[PARENT], values[ARG_START], values[ARG_END],
                                   values[ENV_END]};
    return layout->env_end != 0;
}

size_t task_read(const struct task *task, void *to, size_t size, uint64_t address)
{
    struct iovec there = {GSIZE_TO_POINTER(address), size};
    ssize_t count = process_vm_readv(task->id, &(struct iovec){to, size}, 1, &there, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

ssize_t task_read_string(const struct task *task, char *to, size_t room, uint64_t address)
{
    for (size_t done = 0; done < room;) {
        size_t wanted = MIN(room - done, done == 0 ? USUAL_STRING : SMALLEST_PAGE);
        size_t count = task_read(task, to + done, wanted, address + done);
        const char *end = memchr(to + done, '\0', count);
        if (end)
            return end - to;
        if (count < wanted)
            return -1;
        done += count;
    }
    return (ssize_t)room;
}

uint64_t task_count_vector(const struct task *task, uint64_t address)
{
    // The kernel takes no more than 6 MB of arguments and their pointers.
    enum { MOST = 1 << 20 };
    uint64_t items[USUAL_STRING], total = 0;
    while (total < MOST) {
        size_t count = task_read(task, items, sizeof items, address + total * sizeof *items);
        for (size_t i = 0; i < G_N_ELEMENTS(items); i++, total++)
            if (i >= count / sizeof *items || items[i] == 0)
                return total;
    }
    return total;
}

// Before Linux 6.9 only a main thread has a pidfd. It will do for those that share its descriptors.
static int open_pidfd(const struct task *task)
{
    enum { OF_THREAD = O_EXCL };
    if (task->id != task->process) {
        int own = (int)syscall(SYS_pidfd_open, task->id, OF_THREAD);
        if (own >= 0 || errno != EINVAL)
            return own;
        if (syscall(SYS_kcmp, task->id, task->process, KCMP_FILES, 0, 0) != 0) {
            errno = errno == ESRCH ? ESRCH : EPERM;
            return -1;
        }
    }
    return (int)syscall(SYS_pidfd_open, task->process, 0);
}

int task_borrow_fd(const struct task *task, int fd)
{
    auto_fd pidfd = open_pidfd(task);
    return pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
}
