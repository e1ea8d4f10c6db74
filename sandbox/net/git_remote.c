// A git repository with one commit, over version 0 of the smart HTTP protocol.
#include <zlib.h>

#include "sandbox/net/downloads.h"

#define FLUSH "0000"

enum { SHA1_BYTES = 20 };

struct object_id {
    guint8 bytes[SHA1_BYTES];
    char hex[2 * SHA1_BYTES + 1];
};

enum object_type { COMMIT = 1, TREE, BLOB };

static void append_deflated(GString *out, const GString *content)
{
    uLongf length = compressBound(content->len);
    size_t start = out->len;
    g_string_set_size(out, start + length);
    compress((Bytef *)out->str + start, &length, (const Bytef *)content->str, content->len);
    g_string_truncate(out, start + length);
}

static struct object_id sha1_of(const GString *content)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(checksum, (const guchar *)content->str, (gssize)content->len);
    struct object_id id;
    g_strlcpy(id.hex, g_checksum_get_string(checksum), sizeof id.hex);
    g_checksum_get_digest(checksum, id.bytes, &(gsize){sizeof id.bytes});
    return id;
}

static struct object_id pack_object(GString *pack, enum object_type type, const GString *content)
{
    enum { MORE = 0x80 };
    static const char *const names[] = {[COMMIT] = "commit", [TREE] = "tree", [BLOB] = "blob"};
    // The type and four bits of the size, then seven more bits at a time.
    size_t byte = type << 4 | (content->len & 0x0f);
    for (size_t rest = content->len >> 4; rest > 0; rest >>= 7) {
        g_string_append_c(pack, (char)(byte | MORE));
        byte = rest & 0x7f;
    }
    g_string_append_c(pack, (char)byte);
    append_deflated(pack, content);

    g_autoptr(GString) object = g_string_new(NULL);
    g_string_printf(object, "%s %zu%c", names[type], content->len, '\0');
    return sha1_of(g_string_append_len(object, content->str, (gssize)content->len));
}

// One commit, whose files are all the same script. Returns the commit's id.
static struct object_id make_pack(const struct mark *mark, GString *pack)
{
    g_autoptr(GString) script = mark_fill_asset(mark, "script.txt");
    static const char version_2_of_3_objects[] = "PACK\0\0\0\2\0\0\0\3";
    g_string_append_len(pack, version_2_of_3_objects, sizeof version_2_of_3_objects - 1);
    struct object_id blob = pack_object(pack, BLOB, script);
    g_autoptr(GString) content = g_string_new(NULL);
    for (const char *const *name = download_scripts; *name; name++) {
        g_string_append_printf(content, "100755 %s%c", *name, '\0');
        g_string_append_len(content, (const char *)blob.bytes, SHA1_BYTES);
    }
    struct object_id tree = pack_object(pack, TREE, content);
    g_autofree char *person =
        g_strdup_printf("Release <release@example.com> %d +0000", RELEASE_TIME);
    g_string_printf(content, "tree %s\nauthor %s\ncommitter %s\n\nRelease\n", tree.hex, person,
                    person);
    struct object_id commit = pack_object(pack, COMMIT, content);
    struct object_id sum = sha1_of(pack);
    g_string_append_len(pack, (const char *)sum.bytes, SHA1_BYTES);
    return commit;
}

// One of git's lines, which starts with its length. A "|" in TEXT stands for a NUL.
static void append_line(GString *body, const char *first, const char *rest)
{
    g_autofree char *text = g_strconcat(first, rest, "\n", NULL);
    size_t length = strlen(text);
    g_string_append_printf(body, "%04zx", length + strlen(FLUSH));
    g_string_append_len(body, g_strdelimit(text, "|", '\0'), (gssize)length);
}

static void offer_fetch(const struct mark *mark, GString *body)
{
    g_autoptr(GString) pack = g_string_new(NULL);
    struct object_id commit = make_pack(mark, pack);
    append_line(body, "# service=", "git-upload-pack");
    g_string_append(body, FLUSH);
    append_line(body, commit.hex, " HEAD|shallow symref=HEAD:refs/heads/main");
    append_line(body, commit.hex, " refs/heads/main");
    append_line(body, commit.hex, " refs/heads/master");
    g_string_append(body, FLUSH);
}

static bool serve_fetch(const struct mark *mark, const char *request, GString *body)
{
    bool is_done = strstr(request, "0009done");
    if (strstr(request, "deepen "))
        g_string_append(body, FLUSH);
    if (is_done || strstr(request, "have "))
        append_line(body, "NAK", "");
    if (is_done) {
        g_autoptr(GString) pack = g_string_new(NULL);
        make_pack(mark, pack);
        g_string_append_len(body, pack->str, (gssize)pack->len);
    }
    return is_done;
}

// With no branch to build on, a push sends everything and is never out of date.
static void offer_push(GString *body)
{
    g_autofree char *no_commit = g_strnfill((gsize)2 * SHA1_BYTES, '0');
    append_line(body, "# service=", "git-receive-pack");
    g_string_append(body, FLUSH);
    append_line(body, no_commit, " capabilities^{}|report-status delete-refs");
    g_string_append(body, FLUSH);
}

// The request starts with a line for each branch: two ids, its name, and for the first a NUL.
static void accept_push(const GString *request, GString *body)
{
    enum { LENGTH_DIGITS = 4, NAME_OFFSET = LENGTH_DIGITS + 2 * (2 * SHA1_BYTES + 1) };
    append_line(body, "unpack ok", "");
    for (size_t start = 0; request && start + NAME_OFFSET < request->len;) {
        const char *line = request->str + start;
        g_autofree char *digits = g_strndup(line, LENGTH_DIGITS);
        size_t length = MIN(g_ascii_strtoull(digits, NULL, 16), request->len - start);
        if (length <= LENGTH_DIGITS)
            break;
        if (length > NAME_OFFSET) {
            g_autofree char *name = g_strndup(line + NAME_OFFSET, length - NAME_OFFSET);
            append_line(body, "ok ", g_strchomp(name));
        }
        start += length;
    }
    g_string_append(body, FLUSH);
}

bool download_git(const char *stage, const struct download *download, GString *body)
{
    const GString *request = download->request_body;
    if (g_str_equal(stage, "fetch"))
        return serve_fetch(&download->mark, request ? request->str : "", body);
    if (g_str_equal(stage, "offer-fetch"))
        offer_fetch(&download->mark, body);
    else if (g_str_equal(stage, "offer-push"))
        offer_push(body);
    else
        accept_push(request, body);
    return false;
}
