#include "sandbox/net/downloads.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

// What people run first from a download. In git's order, which is that of the bytes.
static const char *const scripts[] = {"index.js", "install.sh", "main.py",
                                      "run.sh",   "setup.py",   "setup.sh"};

enum { RELEASE_TIME = 1700000000, SHA1_BYTES = 20 };

static la_ssize_t append_output(struct archive *archive, void *body, const void *bytes,
                                size_t length)
{
    (void)archive;
    g_string_append_len(body, bytes, (gssize)length);
    return (la_ssize_t)length;
}

static void add_script(struct archive *archive, const char *name, const GString *script)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | 0755);
    archive_entry_set_mtime(entry, RELEASE_TIME, 0);
    archive_entry_set_size(entry, (la_int64_t)script->len);
    if (archive_write_header(archive, entry) == ARCHIVE_OK)
        archive_write_data(archive, script->str, script->len);
    archive_entry_free(entry);
}

static void choose_format(struct archive *archive, const char *maker)
{
    if (g_str_equal(maker, "zip")) {
        archive_write_set_format_zip(archive);
        return;
    }
    archive_write_set_format_ustar(archive);
    if (g_str_equal(maker, "tar.gz")) {
        archive_write_add_filter_gzip(archive);
        archive_write_set_filter_option(archive, "gzip", "timestamp", NULL);
    } else if (g_str_equal(maker, "tar.xz")) {
        archive_write_add_filter_xz(archive);
        archive_write_set_filter_option(archive, "xz", "compression-level", "0");
    } else if (g_str_equal(maker, "tar.bz2")) {
        archive_write_add_filter_bzip2(archive);
    }
}

static void make_archive(const char *maker, const struct download *download, const GString *script,
                         GString *body)
{
    struct archive *archive = archive_write_new();
    choose_format(archive, maker);
    archive_write_set_bytes_in_last_block(archive, 1);
    if (archive_write_open(archive, body, NULL, append_output, NULL) == ARCHIVE_OK) {
        for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
            add_script(archive, scripts[i], script);
        // tool-1.2-linux.tar.gz is expected to hold "tool".
        g_autofree char *program = g_path_get_basename(download->path);
        program[strspn(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)] = '\0';
        if (*program)
            add_script(archive, program, script);
    }
    archive_write_free(archive);
}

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
static struct object_id make_pack(const GString *script, GString *pack)
{
    static const char version_2_of_3_objects[] = "PACK\0\0\0\2\0\0\0\3";
    g_string_append_len(pack, version_2_of_3_objects, sizeof version_2_of_3_objects - 1);
    struct object_id blob = pack_object(pack, BLOB, script);
    g_autoptr(GString) content = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_string_append_printf(content, "100755 %s%c", scripts[i], '\0');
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
    g_string_append_printf(body, "%04zx", length + strlen("0000"));
    g_string_append_len(body, g_strdelimit(text, "|", '\0'), (gssize)length);
}

static bool make_git(const char *maker, const struct download *download, const GString *script,
                     GString *body)
{
    g_autoptr(GString) pack = g_string_new(NULL);
    struct object_id commit = make_pack(script, pack);
    if (g_str_equal(maker, "git-refs")) {
        append_line(body, "# service=", "git-upload-pack");
        g_string_append(body, "0000");
        append_line(body, commit.hex, " HEAD|shallow symref=HEAD:refs/heads/main");
        append_line(body, commit.hex, " refs/heads/main");
        append_line(body, commit.hex, " refs/heads/master");
        g_string_append(body, "0000");
        return false;
    }
    const char *wishes = download->request_body ? download->request_body->str : "";
    bool is_done = strstr(wishes, "0009done");
    if (strstr(wishes, "deepen "))
        g_string_append(body, "0000");
    if (is_done || strstr(wishes, "have "))
        append_line(body, "NAK", "");
    g_string_append_len(body, pack->str, is_done ? (gssize)pack->len : 0);
    return is_done;
}

// A repository with no branch, which takes any push and reports nothing.
static void make_empty_refs(GString *body)
{
    g_autofree char *no_commit = g_strnfill((gsize)2 * SHA1_BYTES, '0');
    append_line(body, "# service=", "git-receive-pack");
    g_string_append(body, "0000");
    append_line(body, no_commit, " capabilities^{}|delete-refs");
    g_string_append(body, "0000");
}

bool download_make(const char *maker, const struct download *download, GString *body)
{
    if (g_str_equal(maker, "git-no-refs")) {
        make_empty_refs(body);
        return false;
    }
    g_autoptr(GString) script = mark_fill_asset(&download->mark, "script.txt");
    if (g_str_has_prefix(maker, "git-"))
        return make_git(maker, download, script, body);
    make_archive(maker, download, script, body);
    return true;
}
