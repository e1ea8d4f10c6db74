// The layout is SQLite's documented "Database File Format": the schema on page 1, the table on 2.
#include "sandbox/home/database.h"

#include "sandbox/home/bytes.h"

enum {
    PAGE_BYTES = 4096,
    PAGES = 2,
    HEADER_BYTES = 100,
    TABLE_LEAF = 13,
    PAGE_HEADER_BYTES = 8,
    SERIAL_INTEGER = 6,
    SERIAL_BLOB = 12,
    SERIAL_TEXT = 13,
};

// Two bytes are enough for whatever fits a page.
static void append_varint(GByteArray *out, size_t number)
{
    if (number >= 0x80)
        append_big_endian(out, 0x80 | number >> 7, 1);
    append_big_endian(out, number & 0x7f, 1);
}

static void append_cell(GByteArray *out, size_t row_id, const json_t *row)
{
    g_autoptr(GByteArray) types = g_byte_array_new();
    g_autoptr(GByteArray) body = g_byte_array_new();
    for (size_t i = 0; i < json_array_size(row); i++) {
        const json_t *value = json_array_get(row, i);
        const json_t *text = json_is_array(value) ? json_array_get(value, 0) : value;
        size_t length = json_string_length(text);
        if (json_is_integer(value)) {
            append_varint(types, SERIAL_INTEGER);
            append_big_endian(body, (uint64_t)json_integer_value(value), 8);
        } else {
            append_varint(types, 2 * length + (text == value ? SERIAL_TEXT : SERIAL_BLOB));
            append_bytes(body, json_string_value(text), length);
        }
    }
    append_varint(out, 1 + types->len + body->len);
    append_varint(out, row_id);
    append_varint(out, 1 + types->len);
    append_bytes(out, types->data, types->len);
    append_bytes(out, body->data, body->len);
}

// Fills the rest of the page on which FILE ends.
static bool append_page(GByteArray *file, const json_t *rows)
{
    size_t count = json_array_size(rows), used = file->len % PAGE_BYTES;
    g_autoptr(GByteArray) cells = g_byte_array_new();
    g_autofree size_t *offsets = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = cells->len;
        append_cell(cells, i + 1, json_array_get(rows, i));
    }
    if (used + PAGE_HEADER_BYTES + 2 * count + cells->len > PAGE_BYTES)
        return false;

    size_t page_start = file->len - used, cells_start = PAGE_BYTES - cells->len;
    append_big_endian(file, TABLE_LEAF, 1);
    append_big_endian(file, 0, 2); // no free block
    append_big_endian(file, count, 2);
    append_big_endian(file, cells_start, 2);
    append_big_endian(file, 0, 1); // no fragments
    for (size_t i = 0; i < count; i++)
        append_big_endian(file, cells_start + offsets[i], 2);
    pad_to(file, page_start + cells_start);
    append_bytes(file, cells->data, cells->len);
    return true;
}

static void append_header(GByteArray *file)
{
    static const char magic[] = "SQLite format 3";
    // Journal versions, reserved bytes, and the three payload fractions, which are fixed.
    static const guint8 layout[] = {1, 1, 0, 64, 32, 32};
    // Change counter, size, no free pages, schema cookie and format, no cache or vacuum, UTF-8.
    static const guint32 state[] = {1, PAGES, 0, 0, 1, 4, 0, 0, 1};
    append_bytes(file, magic, sizeof magic);
    append_big_endian(file, PAGE_BYTES, 2);
    append_bytes(file, layout, sizeof layout);
    for (size_t i = 0; i < G_N_ELEMENTS(state); i++)
        append_big_endian(file, state[i], 4);
    pad_to(file, HEADER_BYTES);
}

GBytes *database_make(const char *table, const char *columns, const json_t *rows, struct error *err)
{
    json_auto_t *schema = json_pack("[[s, s, s, i, o]]", "table", table, table, PAGES,
                                    json_sprintf("CREATE TABLE %s(%s)", table, columns));
    g_autoptr(GByteArray) file = g_byte_array_sized_new(PAGES * PAGE_BYTES);
    append_header(file);
    if (append_page(file, schema) && append_page(file, rows))
        return g_byte_array_free_to_bytes(g_steal_pointer(&file));
    error_set(err, 0, "the table %s of policies/home does not fit one page", table);
    return NULL;
}
