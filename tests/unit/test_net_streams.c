// Seeded properties of the address table and of the readers that take bytes in any pieces.
// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include "sandbox/net/http_forward.h"
#include "sandbox/net/names.h"
#include "sandbox/net/websocket.h"

static void every_name_keeps_an_address_of_its_own(void **state)
{
    (void)state;
    enum { COUNT = 20000 };
    struct names *names = names_new(COUNT);
    struct address address;
    for (int i = 0; i < 2 * COUNT; i++) {
        g_autofree char *name = g_strdup_printf("%d.test", i % COUNT);
        assert_true(names_assign(names, name, &address));
        assert_string_equal(names_find(names, &address), name);
    }
    assert_false(names_assign(names, "one-more.test", &address));
    assert_null(names_find(names, &address));
    names_free(names);
}

static void append_masked_frame(GRand *random, GString *stream, GString *expected)
{
    static const int most[] = {126, 65536, 70000};
    static const int length_bytes[] = {0, 2, 8};
    int form = g_rand_int_range(random, 0, 3);
    uint64_t length = (uint64_t)g_rand_int_range(random, 0, most[form]);
    g_string_append_c(stream, (char)0x82);
    g_string_append_c(stream, (char)(0x80 | (form == 0 ? length : 125U + (unsigned)form)));
    for (int i = length_bytes[form]; i-- > 0;)
        g_string_append_c(stream, (char)(length >> (8 * i)));
    size_t mask = stream->len;
    g_string_append_len(stream, (const char *)&(guint32){g_rand_int(random)}, 4);
    for (size_t i = 0; i < length; i++) {
        char byte = (char)g_rand_int(random);
        char masked = (char)(byte ^ stream->str[mask + i % 4]);
        g_string_append_c(expected, byte);
        g_string_append_c(stream, masked);
    }
}

static size_t next_piece(GRand *random, size_t left)
{
    size_t length = (size_t)g_rand_int_range(random, 1, 12);
    return MIN(length, left);
}

static void frames_unmask_however_they_are_split(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) stream = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    g_autoptr(GString) unmasked = g_string_new(NULL);
    for (int i = 0; i < 60; i++)
        append_masked_frame(random, stream, expected);
    struct frame_reader reader = {0};
    for (size_t done = 0; done < stream->len;) {
        size_t length = next_piece(random, stream->len - done);
        websocket_read(&reader, stream->str + done, length, unmasked);
        done += length;
    }
    assert_true(g_string_equal(unmasked, expected));
}

static void a_request_is_the_same_however_it_is_split(void **state)
{
    (void)state;
    static const char request[] =
        "PUT /a?b HTTP/1.1\r\nHost: a.test\r\nEmpty:\r\nUpgrade: h2c\r\n"
        "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree struct internet *net = g_new0(struct internet, 1);
    net->largest_body = sizeof request;
    struct http_message message = {0};
    for (int round = 0; round < 500; round++) {
        http_message_reset(&message, net, HTTP_REQUEST);
        for (size_t done = 0; message.stage < MESSAGE_WHOLE;)
            done += http_message_read(&message, request + done,
                                      next_piece(random, strlen(request) - done));
        assert_int_equal(message.stage, MESSAGE_WHOLE);
        assert_string_equal(http_message_finish(&message).body, "abc");
        g_autoptr(GString) head = forward_head(&message);
        assert_string_equal(head->str, "PUT /a?b HTTP/1.1\r\nHost: a.test\r\nEmpty: \r\n"
                                       "Transfer-Encoding: chunked\r\n\r\n");
    }
    http_message_clear(&message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_keeps_an_address_of_its_own),
        cmocka_unit_test(frames_unmask_however_they_are_split),
        cmocka_unit_test(a_request_is_the_same_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
