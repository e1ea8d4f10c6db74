#include "sandbox/net/dns.h"

#include <arpa/nameser.h>

#include "sandbox/net/connection.h"
#include "sandbox/net/mark.h"
#include "sandbox/net/names.h"
#include "sandbox/net/protocols.h"

enum { TTL_S = 300, EMPTY_EDNS_BYTES = 1 + NS_RRFIXEDSZ };

struct question {
    ns_rr record;
    size_t end; // its offset in the query
};

static bool read_question(const uint8_t *query, size_t length, struct question *question)
{
    ns_msg message;
    if (ns_initparse(query, (int)length, &message) != 0 || ns_msg_getflag(message, ns_f_qr) ||
        ns_msg_getflag(message, ns_f_opcode) != ns_o_query ||
        ns_parserr(&message, ns_s_qd, 0, &question->record) != 0)
        return false;
    question->end =
        NS_HFIXEDSZ + (size_t)ns_skiprr(query + NS_HFIXEDSZ, query + length, ns_s_qd, 1);
    return true;
}

static char *type_name(int type)
{
    static const char *const names[] = {
        [ns_t_a] = "A",       [ns_t_ns] = "NS",   [ns_t_cname] = "CNAME", [ns_t_soa] = "SOA",
        [ns_t_null] = "NULL", [ns_t_ptr] = "PTR", [ns_t_mx] = "MX",       [ns_t_txt] = "TXT",
        [ns_t_aaaa] = "AAAA", [ns_t_srv] = "SRV", [65] = "HTTPS",         [ns_t_any] = "ANY"};
    return type < (int)G_N_ELEMENTS(names) && names[type] ? g_strdup(names[type])
                                                          : g_strdup_printf("TYPE%d", type);
}

static void append_16(GString *message, size_t number)
{
    g_string_append_len(message, (const char *)&(uint16_t){htons((uint16_t)number)}, NS_INT16SZ);
}

// With no answer yet. For a type that we do not have, that is NODATA: the name exists.
static GString *start_answer(const void *query, const struct question *question, ns_rcode code)
{
    GString *message = g_string_new_len(query, (gssize)question->end);
    HEADER *header = (HEADER *)message->str;
    *header = (HEADER){
        .id = header->id, .qr = 1, .rd = header->rd, .ra = 1, .rcode = code, .qdcount = htons(1)};
    return message;
}

static void add_answer(GString *message, ns_type type, const void *data, size_t length)
{
    ((HEADER *)message->str)->ancount = htons(1);
    append_16(message, NS_CMPRSFLGS << 8 | NS_HFIXEDSZ); // the question's name
    append_16(message, type);
    append_16(message, ns_c_in);
    append_16(message, 0);
    append_16(message, TTL_S);
    append_16(message, length);
    g_string_append_len(message, data, (gssize)length);
}

static char *answer_address(struct internet *net, GString *message, const char *name,
                            const char **cut)
{
    struct address address = IPV4(127, 0, 0, 1);
    if (!g_str_equal(name, "localhost") && !g_str_has_suffix(name, ".localhost") &&
        !names_assign(net->names, name, &address))
        *cut = internet_hit_limit(net, "network.names");
    add_answer(message, ns_t_a, address_bytes(&address), address_size(&address));
    return g_strdup(address_format(&address).text);
}

static char *answer_text(GString *message, const struct mark *mark)
{
    char *text = mark_shell_line(mark);
    g_autofree char *counted = g_strdup_printf("%c%s", (char)strlen(text), text);
    add_answer(message, ns_t_txt, counted, strlen(counted));
    return text;
}

GString *dns_answer(struct internet *net, const struct peer *peer, bool is_udp, const void *query,
                    size_t length)
{
    struct question question;
    if (!read_question(query, length, &question))
        return NULL;
    int type = ns_rr_type(question.record);
    g_autofree char *name = g_ascii_strdown(ns_rr_name(question.record), -1);
    g_autofree char *query_type = type_name(type);
    struct exchange_record record = peer_record(peer, EXCHANGE_DNS, g_get_real_time());
    record.host = ns_rr_name(question.record);
    record.is_udp = is_udp;
    record.query_type = query_type;
    if (length > question.end + EMPTY_EDNS_BYTES)
        record.sent = (struct exchange_message){.body = query, .body_size = length};

    bool answers = gate_answers(net->gate, name);
    GString *message = start_answer(query, &question, answers ? ns_r_noerror : ns_r_refused);
    g_autofree char *answer = NULL;
    struct mark mark = {0};
    if (!answers) {
        record.action = ACTION_REFUSED;
        record.error = gate_refusal(net->gate);
    } else if (type == ns_t_a || type == ns_t_any) {
        answer = answer_address(net, message, name, &record.cut);
    } else if (type == ns_t_txt) {
        mark = mark_new(net, name);
        answer = answer_text(message, &mark);
    }
    record.answer = answer;
    record.mark = mark_path(&mark);
    internet_record(net, &record);
    return message;
}

// Over TCP each message follows its length.
static bool consume_query(struct connection *connection)
{
    const GString *input = connection->input;
    size_t length = input->len >= NS_INT16SZ ? ns_get16((const uint8_t *)input->str) : 0;
    if (input->len < NS_INT16SZ + length) {
        if (input->len > 0)
            connection_set_alarm(connection, connection->net->silence_ms);
        return false;
    }
    g_autoptr(GString) answer =
        dns_answer(connection->net, &connection->peer, false, input->str + NS_INT16SZ, length);
    if (!answer) {
        raw_start(connection, NULL);
        return true;
    }
    g_autoptr(GString) framed = g_string_new(NULL);
    append_16(framed, answer->len);
    g_string_append_len(framed, answer->str, (gssize)answer->len);
    connection_send(connection, framed->str, framed->len);
    connection_take(connection, NS_INT16SZ + length);
    connection_set_alarm(connection, 0);
    return true;
}

void dns_start(struct connection *connection)
{
    static const struct protocol dns = {.consume = consume_query, .alarm = raw_start_on_alarm};
    connection_speak(connection, &dns, NULL);
}
