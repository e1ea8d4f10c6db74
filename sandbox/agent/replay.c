#include "sandbox/agent/replay.h"

#include "common/json.h"
#include "common/scope.h"
#include "sandbox/net/helper/protocol.h"

json_t *replay_key(const char *target, const json_t *request)
{
    const char *kind = g_str_has_prefix(target, COUNTING_PATH) ? "count"
                       : json_object_get(request, "tools")     ? "turn"
                                                               : "side";
    // The last call that was answered places a turn in its conversation: a subagent has its own.
    const char *after = "";
    size_t i, j;
    json_t *message, *block;
    json_array_foreach (json_object_get(request, "messages"), i, message)
        json_array_foreach (json_object_get(message, "content"), j, block)
            if (*json_string_at(block, "tool_use_id"))
                after = json_string_at(block, "tool_use_id");
    return json_pack("{s:s, s:o}", "kind", kind, "after", json_of_text(after));
}

bool replay_save(int fd, const json_t *key, bool is_stream, const GString *body, struct error *err)
{
    json_auto_t *line = json_pack("{s:O, s:b, s:o}", "request", key, "stream", is_stream, "body",
                                  json_of_bytes(body->str, body->len));
    return json_write_line(fd, line) || failure_errno(err, "cannot write " REPLIES_FILE);
}

json_t *replay_load(int fd, struct error *err)
{
    g_autoptr(FILE) file = fdopen(fd, "r");
    json_auto_t *replies = json_array();
    g_autofree char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
        json_auto_t *reply = json_loads(line, 0, NULL);
        if (!*json_string_at(reply, "body")) {
            error_set(err, 0, "--replay: " REPLIES_FILE " is damaged at line %zu",
                      json_array_size(replies) + 1);
            return NULL;
        }
        json_array_append(replies, reply);
    }
    if (file && !ferror(file))
        return json_incref(replies);
    error_set(err, errno, "--replay: cannot read " REPLIES_FILE);
    return NULL;
}

json_t *replay_take(json_t *replies, const json_t *key)
{
    size_t i;
    json_t *reply;
    json_array_foreach (replies, i, reply)
        if (json_equal(json_object_get(reply, "request"), key)) {
            json_incref(reply);
            json_array_remove(replies, i);
            return reply;
        }
    return NULL;
}
