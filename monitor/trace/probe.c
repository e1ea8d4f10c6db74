#include "monitor/trace/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "common/embedded.h"
#include "common/scope.h"
#include "monitor/trace/calls.h"
#include "monitor/trace/kernel_types.h"

typedef struct bpf_object BpfObject;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfObject, bpf_object__close)

// Untouched unless loading fails.
enum { LOG_SIZE = 8 << 20 };

// libbpf takes the excerpt only as a path, and only as it opens the object that says what is in it.
// So the path is that of a descriptor which is then made to stand for the excerpt.
static BpfObject *open_object(int *types_fd, char *log, struct error *err)
{
    *types_fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
    if (*types_fd < 0) {
        error_set(err, errno, "cannot record with eBPF: cannot read " KERNEL_TYPES_PATH);
        error_set_remedy(err, "it needs /sys, and a kernel built with CONFIG_DEBUG_INFO_BTF");
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", *types_fd);
    const struct embedded_file *file = embedded_find("programs/trace_bpf");
    struct bpf_object_open_opts options = {.sz = sizeof options,
                                           .object_name = "trace",
                                           .btf_custom_path = path,
                                           .kernel_log_buf = log,
                                           .kernel_log_size = LOG_SIZE};
    BpfObject *object = bpf_object__open_mem(file->data, file->size, &options);
    if (!object) {
        error_set(err, errno, "cannot read the eBPF programs");
        return NULL;
    }
    auto_fd excerpt_fd = kernel_types_excerpt(bpf_object__btf(object));
    if (excerpt_fd >= 0)
        dup3(excerpt_fd, *types_fd, O_CLOEXEC);
    return object;
}

static bool configure(BpfObject *object, uint64_t cgroup_id, size_t ring_size, struct error *err)
{
    struct trace_settings settings = {.cgroup_id = cgroup_id};
    calls_to_rules(settings.rules);
    struct bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata");
    struct bpf_map *ring = bpf_object__find_map_by_name(object, "ring");
    if (getrandom(&settings.salt, sizeof settings.salt, 0) < 0 ||
        bpf_map__set_initial_value(constants, &settings, sizeof settings) != 0 ||
        bpf_map__set_max_entries(ring, (__u32)ring_size) != 0)
        return failure_errno(err, "cannot configure the eBPF programs");
    return true;
}

// The verifier's log ends with its objection, and then a line of statistics.
static const char *objection_in(char *log)
{
    char *statistics = g_strrstr(log, "\nprocessed ");
    if (statistics)
        *statistics = '\0';
    const char *line = strrchr(log, '\n');
    return line ? line + 1 : log;
}

static bool load(BpfObject *object, char *log, struct error *err)
{
    if (bpf_object__load(object) == 0)
        return true;
    if (*log) {
        error_set(err, 0, "the kernel rejects the eBPF programs: %s", objection_in(log));
        return with_remedy(err, "they need Linux 5.17 or later");
    }
    error_set(err, errno, "cannot load the eBPF programs");
    if (err->code == EPERM)
        return with_remedy(err, "it needs root on the host, or a container with CAP_BPF and "
                                "CAP_PERFMON, and a kernel that is not locked down");
    if (err->code == ENOMEM)
        return with_remedy(err, "lower limits.ring_kb in a policy file");
    return with_remedy(err, "they need Linux 5.17 or later");
}

static bool take_maps(struct probe *probe, BpfObject *object, struct error *err)
{
    int ring_fd = bpf_object__find_map_fd_by_name(object, "ring");
    int state_fd = bpf_object__find_map_fd_by_name(object, "jails");
    void *state = mmap(NULL, sizeof *probe->state, PROT_READ | PROT_WRITE, MAP_SHARED, state_fd, 0);
    if (state == MAP_FAILED)
        return failure_errno(err, "cannot map the eBPF programs' state");
    probe->state = state;
    probe->state->wake_mask = probe->ring_size / WAKES_PER_RING - 1;
    probe->ring_fd = fcntl(ring_fd, F_DUPFD_CLOEXEC, 0);
    return probe->ring_fd >= 0 || failure_errno(err, "cannot keep the event ring");
}

static bool keep_statistics(struct probe *probe, int program_fd, struct error *err)
{
    auto_fd kept = fcntl(program_fd, F_DUPFD_CLOEXEC, 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", kept);
    int statistics = kept < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (statistics < 0)
        return failure_errno(err, "cannot open the statistics of an eBPF program");
    probe->programs.fd[probe->programs.count++] = take_fd(&kept);
    probe->statistics.fd[probe->statistics.count++] = statistics;
    return true;
}

// Links as plain descriptors, unlike libbpf's own, outlast the object.
static bool attach(struct probe *probe, BpfObject *object, struct error *err)
{
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(object, program));) {
        const char *tracepoint = strchr(bpf_program__section_name(program), '/') + 1;
        int link = bpf_raw_tracepoint_open(tracepoint, bpf_program__fd(program));
        if (link < 0) {
            error_set(err, errno, "cannot attach to the kernel's %s tracepoint", tracepoint);
            return with_remedy(err, "it needs a kernel built with CONFIG_FTRACE_SYSCALLS");
        }
        probe->links.fd[probe->links.count++] = link;
        if (!keep_statistics(probe, bpf_program__fd(program), err))
            return false;
    }
    return true;
}

bool probe_open(struct probe *probe, uint64_t cgroup_id, size_t ring_size, struct error *err)
{
    *probe = (struct probe){.ring_fd = -1, .ring_size = ring_size};
    libbpf_set_print(NULL);
    g_autofree char *log = g_malloc0(LOG_SIZE);
    auto_fd types_fd = -1;
    g_autoptr(BpfObject) object = open_object(&types_fd, log, err);
    return object && configure(object, cgroup_id, ring_size, err) && load(object, log, err) &&
           take_maps(probe, object, err) && attach(probe, object, err);
}

// The kernel skips a program on a processor where it has been preempted in mid-run. It does not say
// whose events those were, so all count as the jail's.
static uint64_t times_skipped(int statistics_fd)
{
    static const char label[] = "recursion_misses:";
    char text[1024] = "";
    const char *line =
        pread(statistics_fd, text, sizeof text - 1, 0) > 0 ? strstr(text, label) : NULL;
    return line ? g_ascii_strtoull(line + strlen(label), NULL, 10) : 0;
}

uint64_t probe_lost(const struct probe *probe)
{
    uint64_t lost = __atomic_load_n(&probe->state->lost, __ATOMIC_RELAXED);
    for (size_t i = 0; i < probe->statistics.count; i++)
        lost += times_skipped(probe->statistics.fd[i]);
    return lost;
}

void probe_close(struct probe *probe)
{
    fd_list_close(&probe->links);
    fd_list_close(&probe->programs);
    fd_list_close(&probe->statistics);
    close_fd(&probe->ring_fd);
    if (probe->state)
        munmap(probe->state, sizeof *probe->state);
}
