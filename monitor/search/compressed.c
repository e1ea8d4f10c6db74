#include "monitor/search/compressed.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>

enum {
    STEP_BYTES = 64 * 1024,
    // Other bytes that start like a stream go wrong long before this.
    TRUE_STREAM_BYTES = 16 * 1024,
    PIECE_BYTES = 16 * 1024 * 1024,
    OVERLAP_BYTES = 4096,
    XZ_MEMORY_BYTES = 96 * 1024 * 1024,
    GZIP_WINDOW = 16 + MAX_WBITS,
    // A zip member's header: its size, and the offsets of the lengths of the two fields after it.
    ZIP_HEADER_BYTES = 30,
    ZIP_NAME_LENGTH_AT = 26,
    ZIP_EXTRA_LENGTH_AT = 28,
};

enum method { DEFLATE, BZIP2, XZ };

struct format {
    const char *name;
    const char *signature;
    enum method method;
    int window; // for zlib
};

static const struct format formats[] = {
    {"gzip", "\x1f\x8b\x08", DEFLATE, GZIP_WINDOW},
    {"zip", "PK\x03\x04", DEFLATE, -MAX_WBITS},
    {"zlib", "\x78", DEFLATE, MAX_WBITS},
    {"bzip2", "BZh", BZIP2},
    {"xz", "\3757zXZ", XZ},
};

// What can follow zlib's one byte of signature.
static const guchar zlib_levels[] = {0x01, 0x5e, 0x9c, 0xda};

struct stream {
    enum method method;
    struct span input; // what is still to be read
    z_stream deflate;
    bz_stream bzip2;
    lzma_stream xz;
};

static bool stream_start(struct stream *stream, const struct format *format)
{
    if (stream->method == DEFLATE)
        return inflateInit2(&stream->deflate, format->window) == Z_OK;
    if (stream->method == BZIP2)
        return BZ2_bzDecompressInit(&stream->bzip2, 0, 0) == BZ_OK;
    return lzma_stream_decoder(&stream->xz, XZ_MEMORY_BYTES, LZMA_IGNORE_CHECK) == LZMA_OK;
}

static void stream_end(struct stream *stream)
{
    if (stream->method == DEFLATE)
        inflateEnd(&stream->deflate);
    else if (stream->method == BZIP2)
        BZ2_bzDecompressEnd(&stream->bzip2);
    else
        lzma_end(&stream->xz);
}

// Appends up to STEP_BYTES. Returns whether there may be more.
static bool stream_step(struct stream *stream, GString *out)
{
    size_t before = out->len;
    char *room = g_string_set_size(out, before + STEP_BYTES)->str + before;
    unsigned offered = (unsigned)MIN(stream->input.length, STEP_BYTES);
    size_t unread, unfilled;
    bool is_sound;
    if (stream->method == DEFLATE) {
        z_stream *z = &stream->deflate;
        z->next_in = stream->input.at, z->avail_in = offered;
        z->next_out = (guchar *)room, z->avail_out = STEP_BYTES;
        is_sound = inflate(z, Z_NO_FLUSH) == Z_OK;
        unread = z->avail_in, unfilled = z->avail_out;
    } else if (stream->method == BZIP2) {
        bz_stream *bz = &stream->bzip2;
        bz->next_in = (char *)stream->input.at, bz->avail_in = offered;
        bz->next_out = room, bz->avail_out = STEP_BYTES;
        is_sound = BZ2_bzDecompress(bz) == BZ_OK;
        unread = bz->avail_in, unfilled = bz->avail_out;
    } else {
        lzma_stream *xz = &stream->xz;
        xz->next_in = stream->input.at, xz->avail_in = offered;
        xz->next_out = (guchar *)room, xz->avail_out = STEP_BYTES;
        is_sound = lzma_code(xz, LZMA_RUN) == LZMA_OK;
        unread = xz->avail_in, unfilled = xz->avail_out;
    }
    stream->input.at += offered - unread;
    stream->input.length -= offered - unread;
    g_string_truncate(out, out->len - unfilled);
    return is_sound && (unread < offered || unfilled < STEP_BYTES);
}

static size_t header_size(const struct format *format, struct span input)
{
    if (format->window >= 0)
        return 0;
    if (input.length < ZIP_HEADER_BYTES)
        return input.length;
    const guchar *name = input.at + ZIP_NAME_LENGTH_AT;
    const guchar *extra = input.at + ZIP_EXTRA_LENGTH_AT;
    return MIN(input.length, ZIP_HEADER_BYTES + name[0] + extra[0] + 256U * (name[1] + extra[1]));
}

// Moves INPUT past what it has read. Returns what the visitor did.
static bool visit_stream(const struct format *format, struct span *input, bool *runs_on,
                         contents_visitor *visit, void *context)
{
    size_t header = header_size(format, *input);
    struct stream stream = {format->method, {input->at + header, input->length - header}};
    g_autoptr(GString) contents = g_string_new(NULL);
    bool has_more = stream_start(&stream, format);
    bool is_wanted = true;
    do {
        while (has_more && contents->len < PIECE_BYTES)
            has_more = stream_step(&stream, contents);
        is_wanted = visit(span_of_string(contents), format->name, context);
        if (has_more)
            g_string_erase(contents, 0, (gssize)(contents->len - OVERLAP_BYTES));
    } while (has_more && is_wanted);
    stream_end(&stream);

    // A false start must not swallow a true signature that follows closely.
    size_t used = input->length - stream.input.length;
    *runs_on |= stream.input.length == 0 && used >= TRUE_STREAM_BYTES;
    if (used < TRUE_STREAM_BYTES)
        used = 1;
    *input = (struct span){input->at + used, input->length - used};
    return is_wanted;
}

// Unlike memmem(), this goes as fast as memchr() through bytes that look random.
static bool find_signature(struct span *rest, const struct format *format)
{
    const char *signature = format->signature;
    size_t length = strlen(signature);
    while (rest->length > length) {
        const guchar *found = memchr(rest->at, (guchar)*signature, rest->length - length);
        if (!found)
            return false;

        bool is_whole = length == 1 ? memchr(zlib_levels, found[1], sizeof zlib_levels) != NULL
                                    : memcmp(found, signature, length) == 0;
        size_t passed = (size_t)(found - rest->at) + !is_whole;
        *rest = (struct span){rest->at + passed, rest->length - passed};
        if (is_whole)
            return true;
    }
    return false;
}

bool each_compressed_stream(struct span bytes, contents_visitor *visit, void *context)
{
    bool runs_on = false;
    for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats);
         format++) {
        struct span rest = bytes;
        while (find_signature(&rest, format))
            if (!visit_stream(format, &rest, &runs_on, visit, context))
                return runs_on;
    }
    return runs_on;
}
