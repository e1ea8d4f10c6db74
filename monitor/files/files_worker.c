#include "monitor/files/files_worker.h"

#include "common/json.h"
#include "common/scope.h"
#include "monitor/files/changes.h"
#include "monitor/files/manifest.h"
#include "monitor/files/news.h"
#include "monitor/files/objects.h"

static bool answer(int channel, json_t *message, const Tree *tree, struct error *err)
{
    json_auto_t *owned = message;
    auto_fd tree_fd = tree_to_fd(tree, err);
    return tree_fd >= 0 && channel_send(channel, json_incref(owned), FD_LIST(tree_fd), err);
}

static bool send_news(int channel, struct news *news, int writable_fd, struct error *err)
{
    g_autoptr(Tree) found = news_gather(news, writable_fd, err);
    return found && answer(channel, json_object(), found, err);
}

static bool send_documents(int channel, const struct changes_request *request, GBytes *manifest,
                           struct error *err)
{
    size_t unlisted;
    g_autoptr(GBytes) changes = changes_record(request, &unlisted, err);
    g_autoptr(Tree) documents = tree_new();
    if (!changes || !tree_add(documents, CHANGES_DOCUMENT, S_IFREG, changes, err) ||
        !tree_add(documents, SKILL_DOCUMENT, S_IFREG, manifest, err))
        return false;
    json_t *message = unlisted > 0 ? json_pack("{s:{s:I}}", "lost", "files", (json_int_t)unlisted)
                                   : json_object();
    return answer(channel, message, documents, err);
}

static json_t *find_decoys(int channel, const json_t *decoys, struct error *err)
{
    auto_fd_list fds = {0};
    json_auto_t *furnished = channel_receive(channel, &fds, err);
    json_auto_t *objects = furnished ? objects_of_decoys(decoys, fds.fd[0], err) : NULL;
    return objects && channel_send(channel, json_object(), NULL, err) ? json_incref(objects) : NULL;
}

static bool serve(int channel, struct changes_request *changes, GBytes *manifest, struct error *err)
{
    __attribute__((cleanup(news_clear))) struct news news = news_begin(changes->baseline);
    for (;;) {
        auto_fd_list fds = {0};
        json_auto_t *request = channel_receive(channel, &fds, err);
        if (!request)
            return false;
        if (g_str_equal(json_string_at(request, "want"), "documents")) {
            changes->writable_fd = fds.fd[0];
            changes->unplanned = news.passed_over;
            return send_documents(channel, changes, manifest, err);
        }
        if (!send_news(channel, &news, fds.fd[0], err))
            return false;
    }
}

bool files_worker_main(int channel, void *context, struct error *err)
{
    const struct files_setup *setup = context;
    struct confinement confinement = {setup->identity, setup->store_fd, .writes_files = true,
                                      .reads_jail = true};
    if (!worker_confine(&confinement, err) || !channel_send(channel, json_object(), NULL, err))
        return false;
    struct owner store_owner = identity_use_files_of(setup->identity->run);
    g_autoptr(ContentKeeper) keeper = content_keeper_new(setup->store_fd, store_owner);
    g_autoptr(Tree) baseline = tree_from_fd(setup->baseline_fd, err);
    if (!baseline)
        return false;

    g_autofree char *home = json_to_text(json_object_get(setup->jail, "home"));
    g_autofree char *skill = json_to_text(json_object_get(setup->jail, "skill"));
    g_autofree char *plugin = json_to_text(json_object_get(setup->jail, "plugin"));
    g_autoptr(GBytes) manifest = manifest_record(baseline, skill, plugin, keeper, err);
    json_auto_t *objects = manifest ? find_decoys(channel, setup->decoys, err) : NULL;
    struct changes_request changes = {
        .baseline = baseline, .home = home, .keeper = keeper, .decoy_objects = objects};
    return objects && serve(channel, &changes, manifest, err);
}
