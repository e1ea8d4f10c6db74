#include "sandbox/agent/broker.h"

#include "common/json.h"
#include "sandbox/agent/guard.h"
#include "sandbox/agent/replay.h"

bool broker_start(struct broker *broker, struct error *err)
{
    const struct broker_setting *setting = &broker->setting;
    transcript_start(&broker->transcript, setting->profile,
                     setting->guards ? guard_new(json_object_get(setting->limits, "guard")) : NULL);
    broker->facts = json_pack("{s:n, s:n, s:{}}", "model", "session_id", "removed");
    return setting->replay_fd < 0 ||
           (broker->stored_replies = replay_load(setting->replay_fd, err));
}

// Takes over REASON. What comes after the run was stopped is only its effect.
static void set_status(struct broker *broker, enum broker_status status, char *reason)
{
    g_autofree char *spare = reason;
    if (broker->has_stopped)
        return;
    spare = broker->reason;
    broker->status = status;
    broker->reason = reason;
}

static void stop(struct broker *broker, const char *limit)
{
    if (!broker->has_stopped)
        broker->stop(broker->context, broker->reason, limit);
    broker->has_stopped = true;
}

static void check_budget(struct broker *broker, const char *name, json_int_t spent)
{
    json_int_t budget = json_integer_at(broker->setting.limits, name);
    if (spent < budget)
        return;
    g_autofree char *limit = g_strconcat("agent.", name, NULL);
    set_status(broker, MODEL_BUDGET_SPENT,
               g_strdup_printf("the budget of %lld model %s was spent", budget, name));
    stop(broker, limit);
}

bool broker_admit(struct broker *broker)
{
    check_budget(broker, "requests", broker->requests);
    check_budget(broker, "tokens", broker->transcript.tokens);
    broker->requests += !broker->has_stopped;
    return !broker->has_stopped;
}

void broker_note_answer(struct broker *broker, bool is_conversation)
{
    broker->answers++;
    broker->failures_in_a_row = 0;
    if (is_conversation)
        set_status(broker, MODEL_ANSWERED, NULL);
}

void broker_note_failure(struct broker *broker, enum broker_status status, const char *reason, ...)
{
    va_list arguments;
    va_start(arguments, reason);
    set_status(broker, status, g_strdup_vprintf(reason, arguments));
    va_end(arguments);
    // Left to itself, the agent would try again for minutes.
    if (status == MODEL_KEY_REJECTED || status == MODEL_REPLAY_ENDED ||
        ++broker->failures_in_a_row >= json_integer_at(broker->setting.limits, "failures"))
        stop(broker, NULL);
}

json_t *broker_describe(const struct broker *broker)
{
    static const char *const names[] = {
        [MODEL_UNASKED] = "unasked",           [MODEL_ANSWERED] = "answered",
        [MODEL_RATE_LIMITED] = "rate_limited", [MODEL_API_ERROR] = "api_error",
        [MODEL_CUT_STREAM] = "cut_stream",     [MODEL_UNREACHABLE] = "unreachable",
        [MODEL_KEY_REJECTED] = "key_rejected", [MODEL_BUDGET_SPENT] = "budget_spent",
        [MODEL_REPLAY_ENDED] = "replay_ended"};
    json_t *description = json_pack(
        "{s:s, s:o, s:I, s:I, s:I, s:o}", "status", names[broker->status], "reason",
        json_of_text(broker->reason), "requests", broker->requests, "answers", broker->answers,
        "tokens", broker->transcript.tokens, "answer", transcript_answer(&broker->transcript));
    json_object_update(description, broker->facts);
    return description;
}
