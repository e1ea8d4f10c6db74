#include "cli/stages.h"

#include "cli/supervise.h"
#include "common/io.h"
#include "common/scope.h"
#include "monitor/trace/recorder.h"
#include "monitor/trace/tracer.h"
#include "sandbox/policy/policy.h"

static int refusal_by_filters(const void *filters, uint32_t arch, int number,
                              const uint64_t args[6])
{
    return filters_refusal(filters, arch, number, args);
}

bool trace_stage_begin(struct run *run, struct error *err)
{
    struct tracer_setting setting = {
        .identity = run->identity,
        .cgroup_id = run->jail.cgroup.id,
        .freeze_fd = run->jail.cgroup.freeze_fd,
        .ring_size = (size_t)policy_limit(run->policy, "ring_kb") << 10,
        .most_log_bytes = (uint64_t)policy_limit(run->policy, "log_mb") << 20,
        .refusal = {refusal_by_filters, &run->jail.filters},
    };
    return tracer_start(&run->tracer, &setting, err);
}

bool trace_stage_attach(struct run *run, struct error *err)
{
    auto_fd events = create_file_at(run->directory.fd, EVENTS_LOG, err);
    auto_fd strace = events < 0 ? -1 : create_file_at(run->directory.fd, STRACE_LOG, err);
    json_auto_t *attached =
        strace < 0 ? NULL
                   : run_ask(run, &run->tracer, json_object(), FD_LIST(events, strace), NULL, err);
    return attached != NULL;
}

bool trace_stage_confirm(struct run *run, struct error *err)
{
    json_auto_t *answer = run_ask(run, &run->tracer, json_object(), NULL, NULL, err);
    if (!answer || json_is_true(json_object_get(answer, "marker")))
        return answer != NULL;
    error_set(err, 0, "the eBPF tracer is attached, but sees nothing of the jail");
    return with_remedy(err, "\"skillrun doctor\" says what this host lacks");
}

bool trace_stage_finish(struct run *run, struct error *err)
{
    json_auto_t *answer =
        run_ask(run, &run->tracer, json_pack("{s:b}", "finish", true), NULL, NULL, err);
    return answer != NULL;
}
