#include "sandbox/net/routing.h"

#include <libmnl/libmnl.h>
#include <libnftnl/chain.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <linux/if.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter_ipv4.h>
#include <linux/rtnetlink.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include "common/scope.h"

enum { LOOPBACK_INDEX = 1, LONGEST_MESSAGE = 1024 };

#define TABLE "internet"
#define CHAIN "steer"
// clang-format off
#define OWN_IPV4 IPV4(192, 168, 1, 23)
#define OWN_IPV6 {{0xfd, 0x5c, 0x81, 0xe2, [15] = 0x23}}
#define LOOPBACK_IPV6 {{[15] = 1}}
// clang-format on

const struct address_range named_addresses = {IPV4(104, 160, 0, 0), IPV4(104, 175, 255, 255)};

// Where the skill's own servers are, and where our replies go.
static const struct address_range own_addresses[] = {
    {IPV4(127, 0, 0, 0), IPV4(127, 255, 255, 255)},
    {OWN_IPV4, OWN_IPV4},
    {LOOPBACK_IPV6, LOOPBACK_IPV6},
    {OWN_IPV6, OWN_IPV6},
};

static bool is_own(const struct address *address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(own_addresses); i++)
        if (address_is_within(address, &own_addresses[i]))
            return true;
    return false;
}

// The kernel has answered by the time that send() returns, and says nothing unless it failed.
// Leaves the cause in errno.
static bool send_messages(int fd, const void *messages, size_t size)
{
    char answer[2 * LONGEST_MESSAGE] __attribute__((aligned(NLMSG_ALIGNTO)));
    if (fd < 0 || send(fd, messages, size, 0) < 0)
        return false;
    ssize_t length = recv(fd, answer, sizeof answer, MSG_DONTWAIT);
    return length < 0 ? errno == EAGAIN
                      : mnl_cb_run(answer, (size_t)length, 0, 0, NULL, NULL) != MNL_CB_ERROR;
}

static int open_netlink(int protocol)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
}

static struct nlmsghdr *new_route_message(uint16_t type, uint16_t flags, const void *header,
                                          size_t size)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(g_malloc0(LONGEST_MESSAGE));
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | flags;
    memcpy(mnl_nlmsg_put_extra_header(message, size), header, size);
    return message;
}

static bool send_route_message(const struct nlmsghdr *message)
{
    auto_fd fd = open_netlink(NETLINK_ROUTE);
    return send_messages(fd, message, message->nlmsg_len);
}

bool routing_raise_loopback(struct error *err)
{
    struct ifinfomsg link = {
        .ifi_index = LOOPBACK_INDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    g_autofree struct nlmsghdr *message = new_route_message(RTM_NEWLINK, 0, &link, sizeof link);
    return send_route_message(message) || failure_errno(err, "cannot bring up the jail's loopback");
}

// With no address of its own, a connection would come from the one that it goes to.
static bool claim_family(const struct address *own)
{
    uint8_t family = (uint8_t)address_family(own);
    size_t size = address_size(own);
    struct ifaddrmsg address = {family, (uint8_t)(size * 8), IFA_F_NODAD, RT_SCOPE_UNIVERSE,
                                LOOPBACK_INDEX};
    g_autofree struct nlmsghdr *add_address =
        new_route_message(RTM_NEWADDR, NLM_F_CREATE, &address, sizeof address);
    mnl_attr_put(add_address, IFA_LOCAL, size, address_bytes(own));

    struct rtmsg route = {.rtm_family = family,
                          .rtm_table = RT_TABLE_LOCAL,
                          .rtm_protocol = RTPROT_BOOT,
                          .rtm_scope = RT_SCOPE_HOST,
                          .rtm_type = RTN_LOCAL};
    g_autofree struct nlmsghdr *add_route =
        new_route_message(RTM_NEWROUTE, NLM_F_CREATE, &route, sizeof route);
    mnl_attr_put_u32(add_route, RTA_OIF, LOOPBACK_INDEX);
    if (family == AF_INET)
        mnl_attr_put(add_route, RTA_PREFSRC, size, address_bytes(own));
    return send_route_message(add_address) && send_route_message(add_route);
}

static struct nftnl_expr *add_expression(struct nftnl_rule *rule, const char *name)
{
    struct nftnl_expr *expression = nftnl_expr_alloc(name);
    nftnl_rule_add_expr(rule, expression);
    return expression;
}

static void compare(struct nftnl_rule *rule, enum nft_cmp_ops operation, const void *value,
                    size_t size)
{
    struct nftnl_expr *comparison = add_expression(rule, "cmp");
    nftnl_expr_set_u32(comparison, NFTNL_EXPR_CMP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(comparison, NFTNL_EXPR_CMP_OP, operation);
    nftnl_expr_set(comparison, NFTNL_EXPR_CMP_DATA, value, (uint32_t)size);
}

static void load_header(struct nftnl_rule *rule, enum nft_payload_bases header, size_t offset,
                        size_t size)
{
    struct nftnl_expr *load = add_expression(rule, "payload");
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_1);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_BASE, header);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_OFFSET, (uint32_t)offset);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_LEN, (uint32_t)size);
}

static void match_meta(struct nftnl_rule *rule, enum nft_meta_keys key, uint8_t value)
{
    struct nftnl_expr *load = add_expression(rule, "meta");
    nftnl_expr_set_u32(load, NFTNL_EXPR_META_KEY, key);
    nftnl_expr_set_u32(load, NFTNL_EXPR_META_DREG, NFT_REG_1);
    compare(rule, NFT_CMP_EQ, &value, sizeof value);
}

// A rule for packets to RANGE, which is NULL for any, and to PORT, which is 0 for any.
static struct nftnl_rule *new_rule(const struct address_range *range, uint16_t port)
{
    struct nftnl_rule *rule = nftnl_rule_alloc();
    nftnl_rule_set_str(rule, NFTNL_RULE_TABLE, TABLE);
    nftnl_rule_set_str(rule, NFTNL_RULE_CHAIN, CHAIN);
    if (range) {
        bool is_ipv4 = address_family(&range->first) == AF_INET;
        size_t size = address_size(&range->first);
        match_meta(rule, NFT_META_NFPROTO, is_ipv4 ? NFPROTO_IPV4 : NFPROTO_IPV6);
        load_header(rule, NFT_PAYLOAD_NETWORK_HEADER,
                    is_ipv4 ? offsetof(struct ip, ip_dst) : offsetof(struct ip6_hdr, ip6_dst),
                    size);
        compare(rule, NFT_CMP_GTE, address_bytes(&range->first), size);
        compare(rule, NFT_CMP_LTE, address_bytes(&range->last), size);
    }
    if (port) {
        load_header(rule, NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(struct tcphdr, th_dport), 2);
        compare(rule, NFT_CMP_EQ, &(uint16_t){htons(port)}, 2);
    }
    return rule;
}

// Returns room at the end of BATCH, which append_message() then takes into it.
static char *next_message(GString *batch)
{
    size_t length = batch->len;
    g_string_set_size(batch, length + LONGEST_MESSAGE);
    memset(batch->str + length, 0, LONGEST_MESSAGE);
    return g_string_truncate(batch, length)->str + length;
}

static void append_message(GString *batch, const struct nlmsghdr *message)
{
    g_string_set_size(batch, batch->len + message->nlmsg_len);
}

static struct nlmsghdr *start_creation(GString *batch, uint16_t type)
{
    return nftnl_nlmsg_build_hdr(next_message(batch), type, NFPROTO_INET,
                                 NLM_F_CREATE | NLM_F_APPEND, 0);
}

// Ends RULE with "accept", and frees it.
static void append_rule(GString *batch, struct nftnl_rule *rule)
{
    struct nftnl_expr *verdict = add_expression(rule, "immediate");
    nftnl_expr_set_u32(verdict, NFTNL_EXPR_IMM_DREG, NFT_REG_VERDICT);
    nftnl_expr_set_u32(verdict, NFTNL_EXPR_IMM_VERDICT, NF_ACCEPT);
    struct nlmsghdr *message = start_creation(batch, NFT_MSG_NEWRULE);
    nftnl_rule_nlmsg_build_payload(message, rule);
    append_message(batch, message);
    nftnl_rule_free(rule);
}

static void steer(GString *batch, uint8_t protocol, const struct address_range *range,
                  uint16_t port)
{
    struct nftnl_rule *rule = new_rule(range, port);
    match_meta(rule, NFT_META_L4PROTO, protocol);
    struct nftnl_expr *load = add_expression(rule, "immediate");
    nftnl_expr_set_u32(load, NFTNL_EXPR_IMM_DREG, NFT_REG_1);
    nftnl_expr_set_u16(load, NFTNL_EXPR_IMM_DATA, htons(SERVICE_PORT));
    struct nftnl_expr *proxy = add_expression(rule, "tproxy");
    nftnl_expr_set_u32(proxy, NFTNL_EXPR_TPROXY_FAMILY, NFPROTO_UNSPEC);
    nftnl_expr_set_u32(proxy, NFTNL_EXPR_TPROXY_REG_PORT, NFT_REG_1);
    append_rule(batch, rule);
}

// Leaves alone a packet for which some socket is waiting.
static void spare_sockets(GString *batch, const struct address_range *range)
{
    struct nftnl_rule *rule = new_rule(range, 0);
    struct nftnl_expr *look_up = add_expression(rule, "socket");
    nftnl_expr_set_u32(look_up, NFTNL_EXPR_SOCKET_KEY, NFT_SOCKET_TRANSPARENT);
    nftnl_expr_set_u32(look_up, NFTNL_EXPR_SOCKET_DREG, NFT_REG_1);
    append_rule(batch, rule);
}

static void append_chain(GString *batch)
{
    struct nftnl_table *table = nftnl_table_alloc();
    nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE);
    struct nlmsghdr *message = start_creation(batch, NFT_MSG_NEWTABLE);
    nftnl_table_nlmsg_build_payload(message, table);
    append_message(batch, message);
    nftnl_table_free(table);

    struct nftnl_chain *chain = nftnl_chain_alloc();
    nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE);
    nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, CHAIN);
    nftnl_chain_set_u32(chain, NFTNL_CHAIN_HOOKNUM, NF_INET_PRE_ROUTING);
    nftnl_chain_set_s32(chain, NFTNL_CHAIN_PRIO, NF_IP_PRI_MANGLE);
    message = start_creation(batch, NFT_MSG_NEWCHAIN);
    nftnl_chain_nlmsg_build_payload(message, chain);
    append_message(batch, message);
    nftnl_chain_free(chain);
}

static bool allows_names(const Gate *gate)
{
    for (guint i = 0; i < gate->allowances->len; i++)
        if (g_array_index(gate->allowances, struct allowance, i).name[0])
            return true;
    return false;
}

static void append_rules(GString *batch, const Gate *gate)
{
    for (guint i = 0; i < gate->allowances->len; i++) {
        const struct allowance *allowance = &g_array_index(gate->allowances, struct allowance, i);
        struct address_range range = {allowance->address, allowance->address};
        bool is_shared = is_own(&allowance->address);
        if (allowance->name[0] || (!is_shared && gate->mode != MODE_OFFLINE))
            continue;
        // An allowed loopback address is the host's wherever the skill has no server of its own.
        if (is_shared)
            spare_sockets(batch, &range);
        steer(batch, IPPROTO_TCP, &range, allowance->port);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(own_addresses); i++)
        append_rule(batch, new_rule(&own_addresses[i], 0));
    steer(batch, IPPROTO_UDP, NULL, 0);
    if (gate->mode != MODE_OFFLINE)
        steer(batch, IPPROTO_TCP, NULL, 0);
    else if (allows_names(gate))
        steer(batch, IPPROTO_TCP, &named_addresses, 0);
}

bool routing_refuses(const Gate *gate, const struct endpoint *destination)
{
    const struct address *address = &destination->address;
    struct address_text host = address_format(address);
    struct passage passage = {host.text, destination->port, .is_any_method = true};
    return gate->mode == MODE_OFFLINE && destination->port != SERVICE_PORT && !is_own(address) &&
           !(allows_names(gate) && address_is_within(address, &named_addresses)) &&
           gate_decide(gate, &passage) == ACTION_REFUSED;
}

bool routing_set_up(const Gate *gate, bool *has_ipv6, struct error *err)
{
    if (!claim_family(&(struct address)OWN_IPV4))
        return failure_errno(err, "cannot route the jail's addresses");
    *has_ipv6 = claim_family(&(struct address)OWN_IPV6);

    g_autoptr(GString) batch = g_string_new(NULL);
    append_message(batch, nftnl_batch_begin(next_message(batch), 0));
    append_chain(batch);
    append_rules(batch, gate);
    append_message(batch, nftnl_batch_end(next_message(batch), 0));
    auto_fd fd = open_netlink(NETLINK_NETFILTER);
    // The batch is one message, and grows with the policy's list.
    setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){(int)batch->len}, sizeof(int));
    if (send_messages(fd, batch->str, batch->len))
        return true;
    error_set(err, errno, "cannot steer the jail's connections with nftables");
    return with_remedy(err, "the kernel needs the nf_tables, nft_tproxy and nft_socket modules");
}
