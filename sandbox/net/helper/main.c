// The outbound helper. It asks the gate again for each connection: its requests come from the
// worker that parses the skill's bytes, and so are not trusted.
#include <signal.h>
#include <sys/prctl.h>

#include "common/channel.h"
#include "common/file_limit.h"
#include "common/json.h"
#include "common/scope.h"
#include "sandbox/net/helper/model.h"
#include "sandbox/net/helper/protocol.h"
#include "sandbox/net/helper/transfer.h"

struct job {
    json_t *request;
    int fd;
};

static void relay(void *data, void *gate)
{
    g_autofree struct job *job = data;
    json_auto_t *request = job->request;
    auto_fd link = job->fd;
    transfer_relay(gate, request, link);
}

static void download(void *data, void *unused)
{
    (void)unused;
    g_autofree struct job *job = data;
    json_auto_t *request = job->request;
    auto_fd fd = job->fd;
    g_autofree char *url = json_to_text(json_object_get(request, "download"));
    struct error err;
    if (!transfer_download(url, fd, (uint64_t)json_integer_at(request, "limit"), &err) ||
        !channel_send(OUTBOUND_CHANNEL_FD, json_object(), NULL, &err))
        channel_send_error(OUTBOUND_CHANNEL_FD, &err);
}

static void start_job(GThreadPool *pool, json_t *request, struct fd_list *fds)
{
    struct job job = {request, fds->count > 0 ? take_fd(&fds->fd[0]) : -1};
    g_thread_pool_push(pool, g_memdup2(&job, sizeof job), NULL);
}

static void ask_model(void *data, void *client)
{
    g_autofree struct job *job = data;
    json_auto_t *request = job->request;
    auto_fd link = job->fd;
    model_client_serve(client, request, link);
}

static void serve_links(GFunc work, void *context, int most, struct error *err)
{
    GThreadPool *pool = g_thread_pool_new(work, context, most, false, NULL);
    for (;;) {
        auto_fd_list fds = {0};
        json_t *request = channel_receive(OUTBOUND_CHANNEL_FD, &fds, err);
        if (!request)
            return;
        // Look-ups that hang must not let work pile up. The link just closes.
        if (g_thread_pool_unprocessed(pool) < (guint)most)
            start_job(pool, request, &fds);
        else
            json_decref(request);
    }
}

// Asked once, before any worker has been given a byte of the skill's traffic.
static bool screen(const struct model_client *client, struct error *err)
{
    auto_fd_list fds = {0};
    json_auto_t *texts = channel_receive(OUTBOUND_CHANNEL_FD, &fds, err);
    return texts && model_client_screen(client, texts, fds.count > 0 ? fds.fd[0] : -1, err);
}

static void serve_model(const json_t *setting, struct error *err)
{
    enum { MOST_AT_ONCE = 32 };
    // No core file, and no other process of the caller's, gets to read the credential.
    prctl(PR_SET_DUMPABLE, 0);
    struct model_client *client = model_client_new(setting, err);
    if (!client || (json_is_true(json_object_get(setting, "screens")) && !screen(client, err))) {
        channel_send_error(OUTBOUND_CHANNEL_FD, err);
        // To leave with the launcher's message unread would reset the channel, and lose the error.
        json_decref(channel_receive(OUTBOUND_CHANNEL_FD, NULL, err));
    } else if (channel_send(OUTBOUND_CHANNEL_FD, model_client_describe(client), NULL, err)) {
        serve_links(ask_model, client, MOST_AT_ONCE, err);
    }
}

// The first message, which only the launcher can have sent, fixes what this helper is for.
static void serve(struct error *err)
{
    auto_fd_list first_fds = {0};
    json_t *first = channel_receive(OUTBOUND_CHANNEL_FD, &first_fds, err);
    const json_t *network = json_object_get(first, "network");
    if (network) {
        if (channel_send(OUTBOUND_CHANNEL_FD, json_object(), NULL, err))
            serve_links(relay, gate_new(network), (int)json_integer_at(network, "connections"),
                        err);
    } else if (json_object_get(first, "model")) {
        serve_model(json_object_get(first, "model"), err);
    } else if (first) {
        start_job(g_thread_pool_new(download, NULL, 1, false, NULL), first, &first_fds);
        json_decref(channel_receive(OUTBOUND_CHANNEL_FD, NULL, err));
    }
}

int main(void)
{
    prctl(PR_SET_NAME, "outbound");
    signal(SIGPIPE, SIG_IGN);
    raise_file_limit();
    struct error err;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        serve(&err);
    // With the channel closed, nobody is left to want what the threads are doing.
    _exit(0);
}
