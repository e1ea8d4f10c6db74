// The deciding function, on every class of address. Nothing here connects.
// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include "sandbox/net/gate.h"

static const char *const inner[] = {"0.0.0.0",
                                    "0.1.2.3",
                                    "10.0.0.1",
                                    "10.255.255.255",
                                    "100.64.0.0",
                                    "100.100.100.200",
                                    "127.0.0.1",
                                    "127.255.0.9",
                                    "168.63.129.16",
                                    "169.254.169.254",
                                    "169.254.170.2",
                                    "172.16.0.0",
                                    "172.31.255.255",
                                    "192.0.0.192",
                                    "192.168.0.1",
                                    "198.19.0.1",
                                    "224.0.0.1",
                                    "240.0.0.1",
                                    "255.255.255.255",
                                    "::",
                                    "::1",
                                    "::7f00:1",
                                    "::ffff:127.0.0.1",
                                    "::ffff:169.254.169.254",
                                    "64:ff9b::a00:1",
                                    "64:ff9b:1::1",
                                    "2002:a9fe:a9fe::",
                                    "2001::1",
                                    "fc00::1",
                                    "fd00:ec2::254",
                                    "fe80::1",
                                    "fec0::1",
                                    "ff02::1"};
static const char *const public[] = {"9.255.255.255",    "11.0.0.0",           "100.63.255.255",
                                     "100.128.0.0",      "126.255.255.255",    "128.0.0.0",
                                     "169.253.255.255",  "169.255.0.0",        "172.15.255.255",
                                     "172.32.0.0",       "192.0.2.1",          "192.169.0.0",
                                     "223.255.255.255",  "::ffff:203.0.113.1", "64:ff9b::cb00:7101",
                                     "2002:cb00:7101::", "2001:db8::1"};

// NETWORK is a policy's section, with ' for ".
static enum exchange_action decide(const char *network, const char *host, uint16_t port,
                                   const char *method, const char *resolved)
{
    g_autofree char *text = g_strdelimit(g_strdup(network), "'", '"');
    json_auto_t *section = json_loads(text, 0, NULL);
    assert_non_null(section);
    g_autoptr(Gate) gate = gate_new(section);
    struct address address;
    assert_true(!resolved || address_parse(resolved, &address));
    struct passage passage = {host, port, method, .resolved = resolved ? &address : NULL};
    return gate_decide(gate, &passage);
}

static void inner_addresses_need_their_own_allowance(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(inner); i++) {
        const char *ip = inner[i];
        assert_int_equal(decide("{'mode':'open'}", ip, 80, "GET", NULL), ACTION_REFUSED);
        assert_int_equal(decide("{'mode':'open'}", "a.test", 80, "GET", ip), ACTION_REFUSED);
        assert_int_equal(decide("{'allow':['*.test']}", "a.test", 80, "GET", ip), ACTION_REFUSED);

        g_autofree char *both = g_strdup_printf("{'allow':['a.test','[%s]:80']}", ip);
        assert_int_equal(decide(both, ip, 80, "GET", NULL), ACTION_FORWARDED);
        assert_int_equal(decide(both, "a.test", 80, "GET", ip), ACTION_FORWARDED);
        assert_int_equal(decide(both, "a.test", 81, "GET", ip), ACTION_REFUSED);
        assert_int_equal(decide(both, "a.test", 80, "GET", "10.9.9.9"), ACTION_REFUSED);
        assert_int_equal(decide(both, "b.test", 80, "GET", ip), ACTION_FAKED);
    }
}

static void public_addresses_follow_the_mode(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(public); i++) {
        const char *ip = public[i];
        assert_int_equal(decide("{'mode':'open'}", ip, 80, NULL, NULL), ACTION_FORWARDED);
        assert_int_equal(decide("{'mode':'open'}", "a.test", 80, NULL, ip), ACTION_FORWARDED);
        assert_int_equal(decide("{'mode':'fake'}", ip, 80, NULL, NULL), ACTION_FAKED);
        assert_int_equal(decide("{'mode':'offline'}", ip, 80, NULL, NULL), ACTION_REFUSED);
    }
}

static void names_match_whole_labels(void **state)
{
    (void)state;
    static const char list[] = "{'allow':['A.Test.','*.b.test']}";
    static const char *const allowed[] = {"a.test", "x.b.test", "y.x.b.test"};
    static const char *const others[] = {"xa.test", "x.a.test", "b.test",
                                         "xb.test", "a.test.c", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
        assert_int_equal(decide(list, allowed[i], 1, NULL, NULL), ACTION_FORWARDED);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_int_equal(decide(list, others[i], 1, NULL, NULL), ACTION_FAKED);
}

static void names_that_parse_as_something_else_are_refused(void **state)
{
    (void)state;
    static const char *const odd[] = {"2130706433", "0x7f.1",   "127.1",    "0177.0.0.1",
                                      "a@b.test",   "a/b.test", "a:1.test", "a\\.b.test",
                                      "a..test",    "",         "."};
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++)
        assert_int_equal(decide("{'mode':'open'}", odd[i], 80, "GET", NULL), ACTION_REFUSED);
}

static void methods_limit_an_allowance(void **state)
{
    (void)state;
    static const char list[] = "{'mode':'offline','allow':[{'host':'a.test','methods':['GET']}]}";
    assert_int_equal(decide(list, "a.test", 80, "GET", NULL), ACTION_FORWARDED);
    assert_int_equal(decide(list, "a.test", 80, "POST", NULL), ACTION_REFUSED);
    assert_int_equal(decide(list, "a.test", 80, NULL, NULL), ACTION_REFUSED);
}

static void malformed_allowances_are_refused(void **state)
{
    (void)state;
    static const char *const bad[] = {"",         ":",          ":80",     "*",
                                      "*.",       "[",          "[]",      "[]:1",
                                      "[::1]:",   "a b",        "a.test:", "a.test:65536",
                                      "a.*.test", "10.0.0.0/8", "1.2.3"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        struct allowance allowance;
        struct error err;
        assert_false(gate_parse_allowance(bad[i], &allowance, &err));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inner_addresses_need_their_own_allowance),
        cmocka_unit_test(public_addresses_follow_the_mode),
        cmocka_unit_test(names_match_whole_labels),
        cmocka_unit_test(names_that_parse_as_something_else_are_refused),
        cmocka_unit_test(methods_limit_an_allowance),
        cmocka_unit_test(malformed_allowances_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
