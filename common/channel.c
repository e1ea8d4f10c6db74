#include "common/channel.h"

#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

#include "common/io.h"
#include "common/json.h"
#include "common/scope.h"

enum { MAX_MESSAGE_BYTES = 256 << 20 };

// The length goes first, and the descriptors ride on it.
struct envelope {
    uint32_t length;
    struct iovec part;
    struct msghdr header;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

static void prepare_envelope(struct envelope *envelope, size_t fd_count)
{
    memset(envelope, 0, sizeof *envelope);
    envelope->part = (struct iovec){&envelope->length, sizeof envelope->length};
    envelope->header.msg_iov = &envelope->part;
    envelope->header.msg_iovlen = 1;
    envelope->header.msg_control = envelope->control;
    envelope->header.msg_controllen = fd_count ? CMSG_SPACE(fd_count * sizeof(int)) : 0;
}

void fd_list_close(struct fd_list *fds)
{
    while (fds->count > 0)
        close_fd(&fds->fd[--fds->count]);
}

bool channel_open(int *one_end, int *other_end, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return failure_errno(err, "cannot make a socket pair");
    *one_end = ends[0];
    *other_end = ends[1];
    return true;
}

bool channel_send(int channel, json_t *message, const struct fd_list *fds, struct error *err)
{
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (!text || strlen(text) > MAX_MESSAGE_BYTES)
        return failure(err, "cannot encode a message for another process");

    struct envelope envelope;
    prepare_envelope(&envelope, fds ? fds->count : 0);
    envelope.length = (uint32_t)strlen(text);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&envelope.header);
    if (fds && rights) {
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(fds->count * sizeof(int));
        memcpy(CMSG_DATA(rights), fds->fd, fds->count * sizeof(int));
    }
    if (TEMP_FAILURE_RETRY(sendmsg(channel, &envelope.header, MSG_NOSIGNAL)) < 0 ||
        !write_all(channel, text, envelope.length))
        return failure_errno(err, "cannot send a message to another process");
    return true;
}

void channel_send_error(int channel, const struct error *cause)
{
    struct error nobody_to_tell;
    channel_send(channel,
                 json_pack("{s:o, s:o, s:i}", "error", json_of_text(cause->message), "remedy",
                           json_of_text(cause->remedy), "code", cause->code),
                 NULL, &nobody_to_tell);
}

static bool receive_envelope(int channel, uint32_t *length, struct fd_list *fds)
{
    struct envelope envelope;
    prepare_envelope(&envelope, fds ? CHANNEL_MAX_FDS : 0);
    ssize_t count =
        TEMP_FAILURE_RETRY(recvmsg(channel, &envelope.header, MSG_CMSG_CLOEXEC | MSG_WAITALL));
    if (count < 0)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&envelope.header);
    if (fds) {
        fds->count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
        for (size_t i = 0; i < CHANNEL_MAX_FDS; i++)
            fds->fd[i] = -1;
        if (rights)
            memcpy(fds->fd, CMSG_DATA(rights), fds->count * sizeof(int));
    }
    *length = envelope.length;
    errno = count == sizeof envelope.length ? EMSGSIZE : ECONNRESET;
    return count == sizeof envelope.length && envelope.length <= MAX_MESSAGE_BYTES;
}

static void unpack_error(const json_t *message, struct error *err)
{
    g_autofree char *text = json_to_text(json_object_get(message, "error"));
    g_autofree char *remedy = json_to_text(json_object_get(message, "remedy"));
    error_set(err, 0, "%s", text);
    error_set_remedy(err, "%s", remedy ? remedy : "");
    err->code = (int)json_integer_at(message, "code");
}

json_t *channel_receive(int channel, struct fd_list *fds, struct error *err)
{
    uint32_t length = 0;
    g_autofree char *text = receive_envelope(channel, &length, fds) ? g_malloc(length + 1) : NULL;
    if (!text || !read_exactly(channel, text, length)) {
        error_set(err, errno, "cannot read a message from another process");
        return NULL;
    }
    json_auto_t *message = json_loadb(text, length, 0, NULL);
    if (!json_is_object(message)) {
        error_set(err, 0, "another process sent a malformed message");
        return NULL;
    }
    if (json_is_string(json_object_get(message, "error"))) {
        unpack_error(message, err);
        return NULL;
    }
    return json_incref(message);
}
