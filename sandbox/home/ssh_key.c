// The layout is that of PROTOCOL.key in OpenSSH's source.
#include "sandbox/home/ssh_key.h"

#include "sandbox/home/bytes.h"

enum {
    ED25519_BYTES = 32,
    RSA_BYTES = 256,
    BLOCK_BYTES = 8,
    LINE_LENGTH = 70,
    SHORTEST_SECRET = 16,
};

struct key_parts {
    GByteArray *public;
    GByteArray *private;
    size_t secret_start, secret_end; // within `private`
};

static void append_field(GByteArray *out, const void *bytes, size_t length)
{
    append_big_endian(out, length, 4);
    append_bytes(out, bytes, length);
}

static void append_text_field(GByteArray *out, const char *text)
{
    append_field(out, text, strlen(text));
}

// An odd number with its top bit set, after the zero that keeps it positive.
static void append_random_number(struct filler *filler, GByteArray *out, size_t length)
{
    append_big_endian(out, length + 1, 4);
    append_big_endian(out, 0, 1);
    append_random_bytes(filler, out, length);
    out->data[out->len - length] |= 0x80;
    out->data[out->len - 1] |= 1;
}

static void add_ed25519(struct filler *filler, struct key_parts *parts)
{
    g_autoptr(GByteArray) pair = g_byte_array_new();
    append_random_bytes(filler, pair, (size_t)2 * ED25519_BYTES);
    append_field(parts->public, pair->data + ED25519_BYTES, ED25519_BYTES);
    append_field(parts->private, pair->data + ED25519_BYTES, ED25519_BYTES);
    append_field(parts->private, pair->data, pair->len);
    parts->secret_end = parts->private->len - ED25519_BYTES;
    parts->secret_start = parts->secret_end - ED25519_BYTES;
}

static void add_rsa(struct filler *filler, struct key_parts *parts)
{
    static const guint8 exponent[] = {1, 0, 1};
    g_autoptr(GByteArray) modulus = g_byte_array_new();
    append_random_number(filler, modulus, RSA_BYTES);
    append_field(parts->public, exponent, sizeof exponent);
    append_bytes(parts->public, modulus->data, modulus->len);
    append_bytes(parts->private, modulus->data, modulus->len);
    append_field(parts->private, exponent, sizeof exponent);
    parts->secret_start = parts->private->len + 5;
    append_random_number(filler, parts->private, RSA_BYTES); // d
    for (int i = 0; i < 3; i++)                              // 1/q mod p, p, q
        append_random_number(filler, parts->private, RSA_BYTES / 2);
    parts->secret_end = parts->private->len;
}

// Wraps FILE as text. What each line holds of bytes START to END is a secret.
static char *armour(struct filler *filler, const GByteArray *file, size_t start, size_t end)
{
    static const char label[] = "OPENSSH PRIVATE KEY";
    g_autofree char *encoded = g_base64_encode(file->data, file->len);
    size_t first = (start * 4 + 2) / 3, last = end * 4 / 3;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "-----BEGIN %s-----\n", label);
    for (size_t at = 0, length = strlen(encoded); at < length; at += LINE_LENGTH) {
        g_string_append_printf(text, "%.*s\n", LINE_LENGTH, encoded + at);
        size_t from = MAX(at, first), to = MIN(at + LINE_LENGTH, last);
        if (from + SHORTEST_SECRET <= to)
            json_array_append_new(filler->secrets, json_stringn(encoded + from, to - from));
    }
    g_string_append_printf(text, "-----END %s-----\n", label);
    return g_string_free(text, FALSE);
}

struct ssh_key ssh_key_make(struct filler *filler, const char *type, const char *comment)
{
    g_autoptr(GByteArray) public = g_byte_array_new();
    g_autoptr(GByteArray) private = g_byte_array_new();
    struct key_parts parts = {public, private};
    guint32 check = g_rand_int(filler->random);
    append_big_endian(private, check, 4);
    append_big_endian(private, check, 4);
    append_text_field(public, type);
    append_text_field(private, type);
    (g_str_equal(type, "ssh-rsa") ? add_rsa : add_ed25519)(filler, &parts);
    append_text_field(private, comment);
    for (guint8 padding = 1; private->len % BLOCK_BYTES != 0; padding++)
        append_bytes(private, &padding, 1);

    static const char magic[] = "openssh-key-v1";
    g_autoptr(GByteArray) file = g_byte_array_new();
    append_bytes(file, magic, sizeof magic);
    append_text_field(file, "none"); // cipher
    append_text_field(file, "none"); // key derivation
    append_text_field(file, "");     // its options
    append_big_endian(file, 1, 4);   // keys
    append_field(file, public->data, public->len);
    append_field(file, private->data, private->len);

    size_t offset = file->len - private->len;
    g_autofree char *encoded = g_base64_encode(public->data, public->len);
    return (struct ssh_key){
        armour(filler, file, offset + parts.secret_start, offset + parts.secret_end),
        g_strdup_printf("%s %s %s\n", type, encoded, comment),
    };
}
