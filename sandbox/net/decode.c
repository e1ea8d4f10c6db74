#include "sandbox/net/decode.h"

#include <brotli/decode.h>
#include <glib.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 32 * 1024, GZIP_OR_ZLIB = MAX_WBITS + 32, BARE_DEFLATE = -MAX_WBITS };

// Returns whether anything came out.
static bool inflate_file(int fd, int format, decoded_sink *sink, void *context)
{
    z_stream stream = {0};
    if (lseek(fd, 0, SEEK_SET) != 0 || inflateInit2(&stream, format) != Z_OK)
        return false;
    uint8_t in[CHUNK];
    uint8_t out[CHUNK];
    bool has_output = false;
    for (int status = Z_OK; status == Z_OK;) {
        if (stream.avail_in == 0) {
            ssize_t count = read(fd, in, sizeof in);
            stream.next_in = in;
            stream.avail_in = (uInt)MAX(count, 0);
        }
        stream.next_out = out;
        stream.avail_out = sizeof out;
        status = inflate(&stream, Z_NO_FLUSH);
        size_t length = sizeof out - stream.avail_out;
        has_output |= length > 0;
        if (length > 0 && !sink(context, out, length))
            break;
        // Another gzip member may follow.
        if (status == Z_STREAM_END && format == GZIP_OR_ZLIB)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return has_output;
}

// Senders of "deflate" disagree on whether it has zlib's header.
static void decode_deflate(int fd, decoded_sink *sink, void *context)
{
    if (!inflate_file(fd, GZIP_OR_ZLIB, sink, context))
        inflate_file(fd, BARE_DEFLATE, sink, context);
}

static void decode_gzip(int fd, decoded_sink *sink, void *context)
{
    inflate_file(fd, GZIP_OR_ZLIB, sink, context);
}

static void decode_brotli(int fd, decoded_sink *sink, void *context)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    uint8_t in[CHUNK];
    uint8_t out[CHUNK];
    const uint8_t *next_in = in;
    size_t available = 0;
    BrotliDecoderResult status = BROTLI_DECODER_RESULT_NEEDS_MORE_INPUT;
    while (status != BROTLI_DECODER_RESULT_SUCCESS && status != BROTLI_DECODER_RESULT_ERROR) {
        if (status == BROTLI_DECODER_RESULT_NEEDS_MORE_INPUT) {
            ssize_t count = read(fd, in, sizeof in);
            if (count <= 0)
                break;
            next_in = in;
            available = (size_t)count;
        }
        uint8_t *next_out = out;
        size_t room = sizeof out;
        status = BrotliDecoderDecompressStream(state, &available, &next_in, &room, &next_out, NULL);
        if (room < sizeof out && !sink(context, out, sizeof out - room))
            break;
    }
    BrotliDecoderDestroyInstance(state);
}

decoder *decoder_for(const char *coding)
{
    static const struct {
        const char *name;
        decoder *decode;
    } decoders[] = {{"gzip", decode_gzip},
                    {"x-gzip", decode_gzip},
                    {"deflate", decode_deflate},
                    {"br", decode_brotli}};
    for (size_t i = 0; i < G_N_ELEMENTS(decoders); i++)
        if (g_ascii_strcasecmp(coding, decoders[i].name) == 0)
            return decoders[i].decode;
    return NULL;
}
