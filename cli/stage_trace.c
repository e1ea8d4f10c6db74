#include "cli/stages.h"

#include "cli/supervise.h"
#include "common/io.h"
#include "common/json.h"
#include "common/scope.h"
#include "monitor/trace/ptrace/ptracer.h"
#include "monitor/trace/ptrace/stops.h"
#include "monitor/trace/tracer.h"
#include "sandbox/policy/policy.h"

static int refusal_by_filters(const void *filters, uint32_t arch, int number,
                              const uint64_t args[6])
{
    return filters_refusal(filters, arch, number, args);
}

static uint64_t most_log_bytes(const struct run *run)
{
    return (uint64_t)policy_limit(run->policy, "log_mb") << 20;
}

// eBPF is out, for the reason in ERR.
static bool fall_back(struct run *run, struct error *err)
{
    if (run->options->probe_pool)
        probe_pool_close(run->options->probe_pool);
    if (run->options->tracer == TRACER_EBPF)
        return false;
    run->uses_ptrace = true;
    json_object_set_new(run->metadata, "why_not_ebpf", json_of_text(err->message));
    return true;
}

static bool may_use_ebpf(const struct run *run, struct error *err)
{
    if (!run->identity->is_root) {
        error_set(err, 0, "recording with eBPF needs root");
        return with_remedy(err, "run it with sudo, or leave out --tracer ebpf");
    }
    if (jail_has_cgroup(&run->jail))
        return true;
    *err = run->jail.why_no_cgroup;
    return with_remedy(err, "eBPF needs a cgroup; leave out --tracer ebpf");
}

bool trace_stage_begin(struct run *run, struct error *err)
{
    run->uses_ptrace = run->options->tracer == TRACER_PTRACE;
    if (run->uses_ptrace)
        return true;
    if (!may_use_ebpf(run, err))
        return fall_back(run, err);
    struct tracer_setting setting = {
        .identity = run->identity,
        .cgroup_id = run->jail.cgroup.id,
        .freeze_fd = run->jail.cgroup.freeze_fd,
        .ring_size = (size_t)policy_limit(run->policy, "ring_kb") << 10,
        .most_log_bytes = most_log_bytes(run),
        .refusal = {refusal_by_filters, &run->jail.filters},
        .pool = run->options->probe_pool,
        .slot = run->options->probe_slot,
    };
    return tracer_start(&run->tracer, &setting, err);
}

static bool attach_ebpf(struct run *run, int events, int strace, struct error *err)
{
    json_auto_t *attached =
        run_ask(run, &run->tracer, json_object(), FD_LIST(events, strace), NULL, err);
    return attached != NULL;
}

// No sooner: once it is attached, the jail cannot even end unless the tracer attends to it.
static bool attach_ptrace(struct run *run, int events, int strace, struct error *err)
{
    struct ptracer_setting setting = {
        .identity = run->identity,
        .jail_pid = run->jail.pid,
        .jail_pidfd = run->jail.pidfd,
        .reports_process_limit = !jail_has_cgroup(&run->jail),
        .logs = {events, strace, most_log_bytes(run), {refusal_by_filters, &run->jail.filters}},
    };
    worker_stop(&run->tracer);
    run->jail.stops = stops_compile();
    if (!ptracer_start(&run->tracer, &setting, err))
        return false;
    json_auto_t *attached = run_ask(run, &run->tracer, NULL, NULL, NULL, err);
    return attached != NULL;
}

bool trace_stage_attach(struct run *run, struct error *err)
{
    auto_fd events = create_file_at(run->directory.fd, EVENTS_LOG, err);
    auto_fd strace = events < 0 ? -1 : create_file_at(run->directory.fd, STRACE_LOG, err);
    if (strace < 0)
        return false;
    if (!run->uses_ptrace && attach_ebpf(run, events, strace, err))
        return true;
    return (run->uses_ptrace || fall_back(run, err)) && attach_ptrace(run, events, strace, err);
}

bool trace_stage_confirm(struct run *run, struct error *err)
{
    json_auto_t *answer = run_ask(run, &run->tracer, json_object(), NULL, NULL, err);
    if (!answer || json_is_true(json_object_get(answer, "marker")))
        return answer != NULL;
    error_set(err, 0, "the tracer is attached, but sees nothing of the jail");
    return with_remedy(err, "\"skillrun doctor\" says what this host lacks");
}

bool trace_stage_finish(struct run *run, struct error *err)
{
    json_auto_t *answer =
        run_ask(run, &run->tracer, json_pack("{s:b}", "finish", true), NULL, NULL, err);
    return answer != NULL;
}
