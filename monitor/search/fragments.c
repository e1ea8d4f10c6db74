#include "monitor/search/fragments.h"

#include "monitor/search/decoders.h"

enum { MAX_FIELDS = 24, MAX_COUNTER_DIGITS = 5 };

// The field at one place in each piece.
struct column {
    GArray *fields; // of struct span
    struct span last;
    guint count;
    guint changes;  // from one piece to the next
    guint counting; // changes that look like a counter's
};

struct fields {
    struct span at[MAX_FIELDS];
    size_t count;
};

static bool is_in_field(guchar byte, bool is_path)
{
    return g_ascii_isalnum(byte) || byte == '+' || byte == '-' || byte == '_' || byte == '%' ||
           byte == '\\' || (byte == '/' && !is_path);
}

static size_t leading_digits(struct span field)
{
    size_t count = 0;
    while (count < MIN(field.length, MAX_COUNTER_DIGITS) && g_ascii_isdigit(field.at[count]))
        count++;
    return count;
}

static struct fields split(struct span piece, bool is_path)
{
    struct fields fields = {0};
    for (size_t at = 0; at < piece.length && fields.count < MAX_FIELDS; at++) {
        struct span field = {piece.at + at, 0};
        // A number and a dash, as in "12-mfrgg", are a field of their own.
        size_t digits = leading_digits((struct span){field.at, piece.length - at});
        if (digits > 0 && at + digits < piece.length && field.at[digits] == '-')
            field.length = digits;
        else
            while (at + field.length < piece.length && is_in_field(field.at[field.length], is_path))
                field.length++;
        if (field.length > 0)
            fields.at[fields.count++] = field;
        at += field.length;
    }
    return fields;
}

// The number in a field such as "7" or "part07", or -1.
static long counter_value(struct span field)
{
    while (field.length > 0 && !g_ascii_isdigit(*field.at))
        field = (struct span){field.at + 1, field.length - 1};
    if (field.length == 0 || leading_digits(field) < field.length)
        return -1;
    long value = 0;
    for (size_t i = 0; i < field.length; i++)
        value = value * 10 + field.at[i] - '0';
    return value;
}

static void append(GString *out, struct span bytes)
{
    g_string_append_len(out, (const char *)bytes.at, (gssize)bytes.length);
}

static void add_field(struct column *column, struct span field)
{
    struct span last = column->last;
    if (column->count++ == 0) {
        column->fields = g_array_new(FALSE, FALSE, sizeof field);
    } else if (field.length != last.length || memcmp(field.at, last.at, last.length) != 0) {
        column->changes++;
        column->counting += counter_value(last) >= 0 && counter_value(field) > counter_value(last);
    }
    g_array_append_val(column->fields, field);
    column->last = field;
}

static bool carries_data(const struct column *column)
{
    return column->count == 1 ||
           (2 * column->changes >= column->count - 1 && column->counting < column->changes);
}

// Fields that were encoded one by one do not line up when they are joined first.
static void append_decoded(GString *out, struct span field, const struct radix *radix)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    decode_percent(plain, field);
    gather_digits(values, plain->len > 0 ? span_of_string(plain) : field, radix, 1);
    pack_digits(plain, span_of_string(values), radix);
    append(out, span_of_string(plain));
}

static void visit_column(const struct column *column, whole_visitor *visit, void *context)
{
    const struct span *fields = &g_array_index(column->fields, struct span, 0);
    g_autoptr(GString) whole = g_string_new(NULL);
    for (guint i = 0; i < column->count; i++)
        append(whole, fields[i]);
    visit(span_of_string(whole), NULL, context);

    for (const struct radix *radix = radixes; radix->name; radix++) {
        g_string_truncate(whole, 0);
        for (guint i = 0; i < column->count; i++)
            append_decoded(whole, fields[i], radix);
        visit(span_of_string(whole), radix->name, context);
    }
}

void each_reassembly(const GPtrArray *pieces, bool is_path, whole_visitor *visit, void *context)
{
    struct column columns[MAX_FIELDS] = {0};
    g_autoptr(GString) whole = g_string_new(NULL);
    for (guint i = 0; i < pieces->len; i++) {
        struct span piece = span_of_bytes(pieces->pdata[i]);
        append(whole, piece);
        struct fields fields = split(piece, is_path);
        for (size_t place = 0; place < fields.count; place++)
            add_field(&columns[place], fields.at[place]);
    }
    visit(span_of_string(whole), NULL, context);

    g_string_truncate(whole, 0);
    for (guint i = 0; i < pieces->len; i++) {
        struct fields fields = split(span_of_bytes(pieces->pdata[i]), is_path);
        for (size_t place = 0; place < fields.count; place++)
            if (carries_data(&columns[place]))
                append(whole, fields.at[place]);
    }
    visit(span_of_string(whole), NULL, context);

    for (struct column *column = columns; column < columns + MAX_FIELDS && column->fields;
         column++) {
        if (column->counting < column->changes)
            visit_column(column, visit, context);
        g_array_unref(column->fields);
    }
}
