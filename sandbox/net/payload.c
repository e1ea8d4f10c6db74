#include "sandbox/net/payload.h"

#include <fcntl.h>

#include "common/io.h"
#include "common/scope.h"
#include "sandbox/net/decode.h"

enum { LARGEST_INLINE = 64 * 1024, HELD_OF_STORED = 4096, MOST_CODINGS = 4 };

static bool move_to_store(struct payload *payload, struct internet *net, struct error *err)
{
    g_autoptr(GString) held = payload->bytes;
    payload->bytes = g_string_new_len(held->str, (gssize)MIN(held->len, HELD_OF_STORED));
    payload->is_stored = true;
    return store_begin(&payload->draft, net->store_fd, err) &&
           store_append(&payload->draft, held->str, held->len, err);
}

void payload_add(struct payload *payload, struct internet *net, const void *bytes, size_t length)
{
    if (length > net->largest_body - payload->size) {
        length = net->largest_body - payload->size;
        payload->cut = internet_hit_limit(net, "network.body_mb");
    }
    payload->size += length;
    struct error err;
    if (payload->is_stored) {
        if (!store_append(&payload->draft, bytes, length, &err))
            internet_trouble(net, &err);
        return;
    }
    payload->bytes = payload->bytes ? g_string_append_len(payload->bytes, bytes, (gssize)length)
                                    : g_string_new_len(bytes, (gssize)length);
    if (payload->size > LARGEST_INLINE && !move_to_store(payload, net, &err))
        internet_trouble(net, &err);
}

// Makes sure that files/ has it.
static bool commit(struct payload *payload, struct internet *net)
{
    struct error err;
    if (payload->file.hex[0] || ((payload->is_stored || move_to_store(payload, net, &err)) &&
                                 store_commit(&payload->draft, &payload->file, &err)))
        return true;
    internet_trouble(net, &err);
    return false;
}

struct decoding {
    struct internet *net;
    struct payload plain;
};

static bool keep_decoded(void *context, const void *bytes, size_t length)
{
    struct decoding *decoding = context;
    struct internet *net = decoding->net;
    // A large body takes a while, and other connections' packets keep coming.
    net->witness.before_read(net->witness.context);
    size_t kept = MIN(length, net->decode_room);
    net->decode_room -= kept;
    payload_add(&decoding->plain, net, bytes, kept);
    if (kept < length)
        decoding->plain.cut = internet_hit_limit(net, "packets_mb");
    return !decoding->plain.cut;
}

// The bytes as they were sent are kept too: a gzip header or trailer has room for a secret.
static bool undo_coding(struct payload *payload, struct internet *net, const char *coding)
{
    decoder *decode = decoder_for(coding);
    if (!decode || payload->size == 0 || !commit(payload, net))
        return false;
    auto_fd fd = open_beneath(net->store_fd, payload->file.hex, O_RDONLY);
    struct decoding decoding = {net};
    decode(fd, keep_decoded, &decoding);
    if (decoding.plain.cut)
        payload->cut = decoding.plain.cut;
    if (decoding.plain.size == 0) {
        payload_clear(&decoding.plain);
        return false;
    }
    decoding.plain.cut = payload->cut;
    decoding.plain.encoded_file =
        payload->encoded_file.hex[0] ? payload->encoded_file : payload->file;
    payload_clear(payload);
    *payload = decoding.plain;
    return true;
}

struct exchange_message payload_finish(struct payload *payload, struct internet *net,
                                       const char *encoding)
{
    // Codings are listed in the order in which they were applied.
    g_auto(GStrv) codings = g_strsplit(encoding ? encoding : "", ",", MOST_CODINGS);
    for (guint i = g_strv_length(codings);
         i-- > 0 && undo_coding(payload, net, g_strstrip(codings[i]));)
        continue;
    struct exchange_message message = {.body_size = payload->size};
    if (payload->encoded_file.hex[0])
        message.encoded_body_file = payload->encoded_file.hex;
    if (!payload->is_stored)
        message.body = payload->bytes ? payload->bytes->str : "";
    else if (commit(payload, net))
        message.body_file = payload->file.hex;
    return message;
}

void payload_clear(struct payload *payload)
{
    if (payload->bytes)
        g_string_free(payload->bytes, true);
    if (payload->is_stored)
        store_abandon(&payload->draft);
    *payload = (struct payload){0};
}
