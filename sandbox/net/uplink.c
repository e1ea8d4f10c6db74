#include "sandbox/net/uplink.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "common/channel.h"
#include "common/scope.h"

// Returns how much of LENGTH the run may still forward.
static size_t spend(struct uplink *uplink, size_t length)
{
    struct internet *net = uplink->net;
    size_t granted = MIN(length, net->forward_room);
    net->forward_room -= granted;
    if (granted < length) {
        uplink->cut = internet_hit_limit(net, "network.forward_mb");
        uplink->has_ended = true;
    }
    return granted;
}

static bool ask_helper(int helper, json_t *request, int *link, struct error *err)
{
    auto_fd theirs = -1;
    if (!channel_open(link, &theirs, err))
        return false;
    if (fcntl(*link, F_SETFL, O_NONBLOCK) != 0)
        return failure_errno(err, "cannot set up a link to the outbound helper");
    return channel_send(helper, json_incref(request), FD_LIST(theirs), err) ||
           with_context(err, "cannot reach the outbound helper");
}

struct uplink *uplink_open(struct internet *net, int helper, json_t *request,
                           event_callback_fn callback, void *context)
{
    json_auto_t *held = request;
    struct uplink *uplink = g_new0(struct uplink, 1);
    uplink->net = net;
    int link = -1;
    struct error err;
    // The first byte pays for the connection, so that none is made once the room is spent.
    if (spend(uplink, 1) == 1 && !ask_helper(helper, held, &link, &err)) {
        internet_trouble(net, &err);
        uplink->has_ended = true;
    }
    wire_open(&uplink->wire, net->base, link, callback, context);
    uplink->wire.is_deaf = uplink->has_ended;
    return uplink;
}

void uplink_free(struct uplink *uplink)
{
    wire_close(&uplink->wire);
    g_free(uplink);
}

void uplink_send(struct uplink *uplink, const void *bytes, size_t length)
{
    if (!uplink->has_ended)
        evbuffer_add(uplink->wire.output, bytes, spend(uplink, length));
}

size_t uplink_read(struct uplink *uplink)
{
    struct internet *net = uplink->net;
    net->witness.before_read(net->witness.context);
    size_t missing = sizeof uplink->outcome - uplink->outcome_length;
    ssize_t count =
        missing > 0
            ? wire_read(&uplink->wire, (char *)&uplink->outcome + uplink->outcome_length, missing)
            : wire_read(&uplink->wire, net->buffer, sizeof net->buffer);
    uplink->has_ended |= count == 0;
    if (count <= 0)
        return 0;
    if (missing == 0)
        return spend(uplink, (size_t)count);
    uplink->outcome_length += (size_t)count;
    return 0;
}

void uplink_describe(const struct uplink *uplink, struct exchange_record *record)
{
    const struct link_outcome *outcome = &uplink->outcome;
    if (uplink->cut)
        record->cut = uplink->cut;
    if (uplink->outcome_length < sizeof *outcome) {
        record->error = "ended before the server was reached";
        return;
    }
    if (outcome->is_refused)
        record->action = ACTION_REFUSED;
    if (outcome->error[0])
        record->error = outcome->error;
    if (outcome->address.text[0])
        record->real_ip = outcome->address.text;
}
