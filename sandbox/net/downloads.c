#include "sandbox/net/downloads.h"

#include <archive.h>
#include <archive_entry.h>

const char *const download_scripts[] = {"index.js", "install.sh", "main.py", "run.sh",
                                        "setup.py", "setup.sh",   NULL};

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

static void choose_format(struct archive *archive, const char *format)
{
    if (g_str_equal(format, "zip")) {
        archive_write_set_format_zip(archive);
        return;
    }
    archive_write_set_format_ustar(archive);
    if (g_str_equal(format, "tar.gz")) {
        archive_write_add_filter_gzip(archive);
        archive_write_set_filter_option(archive, "gzip", "timestamp", NULL);
    } else if (g_str_equal(format, "tar.xz")) {
        archive_write_add_filter_xz(archive);
        archive_write_set_filter_option(archive, "xz", "compression-level", "0");
    } else if (g_str_equal(format, "tar.bz2")) {
        archive_write_add_filter_bzip2(archive);
    }
}

bool download_archive(const char *format, const struct download *download, GString *body)
{
    g_autoptr(GString) script = mark_fill_asset(&download->mark, "script.txt");
    struct archive *archive = archive_write_new();
    choose_format(archive, format);
    archive_write_set_bytes_in_last_block(archive, 1);
    if (archive_write_open(archive, body, NULL, append_output, NULL) == ARCHIVE_OK) {
        for (const char *const *name = download_scripts; *name; name++)
            add_script(archive, *name, script);
        // tool-1.2-linux.tar.gz is expected to hold "tool".
        g_autofree char *program = g_path_get_basename(download->path);
        program[strspn(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)] = '\0';
        if (*program)
            add_script(archive, program, script);
    }
    return archive_write_free(archive) == ARCHIVE_OK;
}
