// Says what this host supports, and how to get the rest.
#include <ftw.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/jail_tools.h"
#include "cli/run_child.h"
#include "common/escape.h"
#include "common/scope.h"
#include "common/user_namespace.h"
#include "sandbox/jail/cgroup.h"
#include "sandbox/policy/policy.h"

// From this one on, a user's processes are counted in each namespace apart. eBPF needs more.
enum { OLDEST_MAJOR = 5, OLDEST_MINOR = 14 };

// A check leaves what it found, good or bad, in FINDING.
typedef bool host_check(const struct identity *identity, struct error *finding);

#define found(finding, ...) (error_set((finding), 0, __VA_ARGS__), true)

static bool check_kernel(const struct identity *identity, struct error *finding)
{
    (void)identity;
    struct utsname host;
    uname(&host);
    char *rest;
    long major = strtol(host.release, &rest, 10);
    long minor = strtol(rest + (*rest == '.'), NULL, 10);
    error_set(finding, 0, "Linux %s on %s", host.release, host.machine);
    return major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR) ||
           with_remedy(finding, "%d.%d or later is needed", OLDEST_MAJOR, OLDEST_MINOR);
}

// AppArmor may grant the namespaces and then deny their use.
static bool can_use_namespaces(void)
{
    return unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET) == 0 &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static bool check_namespaces(const struct identity *identity, struct error *finding)
{
    (void)identity;
    pid_t pid = fork();
    if (pid == 0)
        _exit(can_use_namespaces() ? 0 : errno);
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return failure_errno(finding, "cannot start a process");
    if (status == 0)
        return found(finding, "user, mount, pid and network");
    error_set(finding, WEXITSTATUS(status), "cannot be made, or not used");
    return with_user_namespace_remedy(finding);
}

static bool check_cgroups(const struct identity *identity, struct error *finding)
{
    json_auto_t *policy = policy_load("strict", finding);
    __attribute__((cleanup(cgroup_destroy))) struct cgroup cgroup = {0};
    if (policy && cgroup_create(&cgroup, policy, finding))
        return found(finding, "%s, with memory and process limits", cgroup.layout);
    return !identity->is_root &&
           with_remedy(finding, "a watchdog limits memory instead; for an exact limit, start "
                                "skillrun with \"systemd-run --user --scope\"");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

// The only full proof: jail, tracer, capture and fake internet.
static bool try_run(enum tracer_choice tracer, const struct identity *identity,
                    struct error *finding)
{
    g_auto(GStrv) argv = g_strsplit("run --quiet -- true", " ", -1);
    auto_run_options options = {0};
    if (!run_options_parse(&options, argv, finding))
        return false;
    options.tracer = tracer;
    options.out = g_build_filename(g_get_tmp_dir(), "skillrun-doctor-XXXXXX", NULL);
    if (!g_mkdtemp(options.out))
        return failure_errno(finding, "cannot make %s", options.out);
    auto_run_outcome outcome = {0};
    bool ran = run_in_child(&options, identity, &outcome, finding);
    nftw(options.out, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (ran && outcome.status != 0)
        return failure(finding, "a run of \"true\" was not judged clean");
    return ran && found(finding, "a command ran in the jail and was recorded");
}

static bool check_ebpf(const struct identity *identity, struct error *finding)
{
    if (identity->is_root)
        return try_run(TRACER_EBPF, identity, finding);
    error_set(finding, 0, "it needs root, which is given up before a skill starts");
    return with_remedy(finding, "ptrace records the same, more slowly; or run with sudo");
}

static bool check_ptrace(const struct identity *identity, struct error *finding)
{
    return try_run(TRACER_PTRACE, identity, finding);
}

static bool check_tools(const struct identity *identity, struct error *finding)
{
    (void)identity;
    json_auto_t *system = jail_tools_describe(NULL);
    g_autoptr(GString) present = g_string_new(NULL);
    g_autoptr(GString) missing = g_string_new(NULL);
    const char *name;
    json_t *tool;
    json_object_foreach (json_object_get(system, "tools"), name, tool) {
        GString *list = json_is_object(tool) ? present : missing;
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
    }
    if (missing->len == 0)
        return found(finding, "%s", present->str);
    error_set(finding, 0, "not under /usr: %s", missing->str);
    return with_remedy(finding, "skills that use them show less; install them, or add --ro DIR");
}

enum need { NEEDED, ONE_TRACER_NEEDED, OPTIONAL };

static const struct {
    const char *name;
    host_check *check;
    enum need need;
} checks[] = {
    {"kernel", check_kernel, NEEDED},
    {"namespaces", check_namespaces, NEEDED},
    {"cgroups", check_cgroups, OPTIONAL},
    {"eBPF", check_ebpf, ONE_TRACER_NEEDED},
    {"ptrace", check_ptrace, ONE_TRACER_NEEDED},
    {"tools", check_tools, OPTIONAL},
};

static int examine_host(char **argv, const struct identity *identity, struct error *err)
{
    g_auto(GStrv) operands = command_parse(&doctor_command, argv, NULL, NULL, 0, 0, err);
    if (!operands)
        return -1;
    bool is_ready = true, has_tracer = false;
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        struct error finding;
        bool passed = checks[i].check(identity, &finding);
        const char *mark = checks[i].need == OPTIONAL ? "partial" : "missing";
        g_autofree char *detail = escape_for_terminal(finding.message);
        printf("%-8s %-11s %s\n", passed ? "ok" : mark, checks[i].name, detail);
        if (!passed && finding.remedy[0])
            printf("%20s %s\n", "->", finding.remedy);
        fflush(stdout);
        is_ready &= passed || checks[i].need != NEEDED;
        has_tracer |= passed && checks[i].need == ONE_TRACER_NEEDED;
    }
    is_ready &= has_tracer;
    puts(is_ready ? "\nThis host can run skills." : "\nSkills cannot be run like this.");
    return is_ready ? 0 : EXIT_TROUBLE;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say what this host supports, and how to get the rest.",
    .examples = "  skillrun doctor\n  sudo skillrun doctor\n",
    .main = examine_host,
};
