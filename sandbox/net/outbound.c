#include "sandbox/net/outbound.h"

#include <fcntl.h>

#include "common/embedded.h"
#include "common/json.h"
#include "sandbox/net/helper/protocol.h"

static bool become_helper(int channel, void *context, struct error *err)
{
    struct identity as_caller = *(const struct identity *)context;
    as_caller.run = as_caller.caller;
    // Without root there is nothing to give up.
    if (as_caller.is_root && !identity_drop(&as_caller, as_caller.caller, false, err))
        return false;
    if (dup2(channel, OUTBOUND_CHANNEL_FD) < 0 || fcntl(OUTBOUND_CHANNEL_FD, F_SETFD, 0) != 0)
        return failure_errno(err, "cannot prepare the outbound helper");
    char name[] = "outbound";
    fexecve(embedded_program(name), (char *[]){name, NULL}, environ);
    return failure_errno(err, "cannot execute the outbound helper");
}

static bool ask_new_helper(struct worker *helper, const struct identity *identity, json_t *request,
                           const struct fd_list *fds, struct error *err)
{
    json_auto_t *held = request;
    if (!worker_start(helper, "outbound", become_helper, (void *)identity, NULL, err))
        return false;
    json_auto_t *answer =
        worker_send(helper, json_incref(held), fds, err) ? worker_receive(helper, NULL, err) : NULL;
    return answer != NULL;
}

bool outbound_download(const struct identity *identity, const char *url, int fd, uint64_t limit,
                       struct error *err)
{
    auto_worker helper = {0};
    json_t *request =
        json_pack("{s:o, s:I}", "download", json_of_text(url), "limit", (json_int_t)limit);
    return ask_new_helper(&helper, identity, request, FD_LIST(fd), err);
}

bool outbound_start(struct worker *helper, const struct identity *identity, json_t *network,
                    struct error *err)
{
    return ask_new_helper(helper, identity, json_pack("{s:O}", "network", network), NULL, err);
}

bool outbound_start_for_model(struct worker *helper, const struct identity *identity,
                              const char *key_pool, unsigned first_key, json_int_t most_requests,
                              bool screens, struct error *err)
{
    return worker_start(helper, "outbound", become_helper, (void *)identity, NULL, err) &&
           worker_send(helper,
                       json_pack("{s:{s:o, s:I, s:I, s:b}}", "model", "key_pool",
                                 json_of_text(key_pool), "first_key", (json_int_t)first_key,
                                 "requests", most_requests, "screens", screens),
                       NULL, err);
}

void outbound_forget_credentials(void)
{
    static const char *const names[] = {KEY_VARIABLE, TOKEN_VARIABLE, BASE_URL_VARIABLE};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        char *value = getenv(names[i]);
        if (value)
            explicit_bzero(value, strlen(value));
        unsetenv(names[i]);
    }
}
