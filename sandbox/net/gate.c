#include "sandbox/net/gate.h"

#include "common/json.h"

enum { LONGEST_NAME = 253 };

static const struct address_range inner_ipv4[] = {
    {IPV4(0, 0, 0, 0), IPV4(0, 255, 255, 255)},       // "this host"
    {IPV4(10, 0, 0, 0), IPV4(10, 255, 255, 255)},     // private
    {IPV4(100, 64, 0, 0), IPV4(100, 127, 255, 255)},  // shared: VPNs, Alibaba's metadata
    {IPV4(127, 0, 0, 0), IPV4(127, 255, 255, 255)},   // loopback
    {IPV4(168, 63, 129, 16), IPV4(168, 63, 129, 16)}, // Azure's host services
    {IPV4(169, 254, 0, 0), IPV4(169, 254, 255, 255)}, // link-local, and most metadata
    {IPV4(172, 16, 0, 0), IPV4(172, 31, 255, 255)},   // private
    {IPV4(192, 0, 0, 0), IPV4(192, 0, 0, 255)},       // protocol assignments, Oracle's metadata
    {IPV4(192, 168, 0, 0), IPV4(192, 168, 255, 255)}, // private
    {IPV4(198, 18, 0, 0), IPV4(198, 19, 255, 255)},   // test networks
    {IPV4(224, 0, 0, 0), IPV4(255, 255, 255, 255)},   // multicast, reserved, broadcast
};

static bool is_public_ipv4(const void *bytes)
{
    struct address address = address_of_bytes(AF_INET, bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(inner_ipv4); i++)
        if (address_is_within(&address, &inner_ipv4[i]))
            return false;
    return true;
}

static bool is_public(const struct address *address)
{
    static const uint8_t nat64[12] = {0x00, 0x64, 0xff, 0x9b};
    static const uint8_t six_to_four[] = {0x20, 0x02};
    static const uint8_t teredo[] = {0x20, 0x01, 0x00, 0x00};
    const uint8_t *bytes = address_bytes(address);
    if (address_family(address) == AF_INET)
        return is_public_ipv4(bytes);
    // These two lead to the IPv4 address that they carry.
    if (memcmp(bytes, nat64, sizeof nat64) == 0)
        return is_public_ipv4(bytes + sizeof nat64);
    if (memcmp(bytes, six_to_four, sizeof six_to_four) == 0)
        return is_public_ipv4(bytes + sizeof six_to_four);
    bool is_global_unicast = (bytes[0] & 0xe0) == 0x20;
    return is_global_unicast && memcmp(bytes, teredo, sizeof teredo) != 0;
}

// A last label that starts with a letter keeps any resolver or URL parser from reading the name as
// an address, as they do 0x7f.1.
static bool is_plain_name(const char *name)
{
    size_t length = strlen(name);
    const char *last_dot = strrchr(name, '.');
    return length <= LONGEST_NAME && name[0] != '.' && !strstr(name, "..") &&
           strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_.") == length &&
           g_ascii_isalpha(*(last_dot ? last_dot + 1 : name));
}

static bool covers_name(const struct allowance *allowance, const char *name)
{
    return allowance->name[0] == '.' ? g_str_has_suffix(name, allowance->name)
                                     : allowance->name[0] && g_str_equal(name, allowance->name);
}

static bool covers_use(const struct allowance *allowance, const struct passage *passage)
{
    return (allowance->port == 0 || allowance->port == passage->port) &&
           (!allowance->methods || passage->is_any_method ||
            (passage->method && json_array_has_string(allowance->methods, passage->method)));
}

// Looks for ADDRESS, or when that is NULL for the passage's name.
static bool is_listed(const Gate *gate, const struct passage *passage,
                      const struct address *address)
{
    for (guint i = 0; i < gate->allowances->len; i++) {
        const struct allowance *allowance = &g_array_index(gate->allowances, struct allowance, i);
        bool is_same = address ? !allowance->name[0] && address_equal(address, &allowance->address)
                               : covers_name(allowance, passage->host);
        if (is_same && covers_use(allowance, passage))
            return true;
    }
    return false;
}

enum exchange_action gate_decide(const Gate *gate, const struct passage *passage)
{
    struct address literal;
    bool is_literal = address_parse(passage->host, &literal);
    if (gate->mode != MODE_OPEN && !is_listed(gate, passage, is_literal ? &literal : NULL))
        return gate->mode == MODE_OFFLINE ? ACTION_REFUSED : ACTION_FAKED;
    if (!is_literal && !is_plain_name(passage->host))
        return ACTION_REFUSED;
    const struct address *address = is_literal ? &literal : passage->resolved;
    return !address || is_public(address) || is_listed(gate, passage, address) ? ACTION_FORWARDED
                                                                               : ACTION_REFUSED;
}

const char *gate_refusal(const Gate *gate)
{
    return gate->mode == MODE_OFFLINE ? "the policy is offline, and does not allow this"
                                      : "not a public address, and not itself allowed";
}

bool gate_answers(const Gate *gate, const char *name)
{
    bool answers = gate->mode != MODE_OFFLINE;
    for (guint i = 0; !answers && i < gate->allowances->len; i++)
        answers = covers_name(&g_array_index(gate->allowances, struct allowance, i), name);
    return answers;
}

bool gate_forwards_anything(const Gate *gate)
{
    return gate->mode == MODE_OPEN || gate->allowances->len > 0;
}

bool gate_parse_mode(const char *text, enum network_mode *mode)
{
    static const char *const names[] = {
        [MODE_FAKE] = "fake", [MODE_OFFLINE] = "offline", [MODE_OPEN] = "open"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(text, names[i])) {
            *mode = (enum network_mode)i;
            return true;
        }
    return false;
}

// Cuts ":PORT" off TEXT, and returns PORT or NULL. A bare IPv6 address has no port.
static const char *cut_port(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || (colon != strchr(text, ':') && colon[-1] != ']'))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static bool parse_host(char *host, struct allowance *allowance)
{
    size_t length = strlen(host);
    if (host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        return address_parse(host + 1, &allowance->address);
    }
    if (length > 0 && host[length - 1] == '.')
        host[length - 1] = '\0';
    // In the jail this name is never looked up, so it can only stand for its address.
    if (address_parse(g_str_equal(host, "localhost") ? "127.0.0.1" : host, &allowance->address))
        return true;
    bool is_suffix = g_str_has_prefix(host, "*.");
    g_strlcpy(allowance->name, is_suffix ? host + 1 : host, sizeof allowance->name);
    return is_plain_name(is_suffix ? host + 2 : host);
}

bool gate_parse_allowance(const char *text, struct allowance *allowance, struct error *err)
{
    *allowance = (struct allowance){0};
    if (strchr(text, '/')) {
        error_set(err, 0, "\"%s\" is not a host", text);
        return with_remedy(err, "give HOST or HOST:PORT, with no scheme, path or mask");
    }
    g_autofree char *host = g_ascii_strdown(text, -1);
    const char *port = cut_port(host);
    guint64 number = 0;
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, &number, NULL))
        return failure(err, "the port of \"%s\" must be a number from 1 to 65535", text);
    allowance->port = (uint16_t)number;
    if (parse_host(host, allowance))
        return true;
    error_set(err, 0, "\"%s\" is not a host", text);
    return with_remedy(err, "give a name in ASCII, *.suffix or an address; to forward to every "
                            "host, use --policy open");
}

Gate *gate_new(const json_t *network)
{
    Gate *gate = g_new0(Gate, 1);
    gate_parse_mode(json_string_at(network, "mode"), &gate->mode);
    gate->allowances = g_array_new(false, false, sizeof(struct allowance));
    size_t index;
    json_t *entry;
    json_array_foreach (json_object_get(network, "allow"), index, entry) {
        const char *text =
            json_is_string(entry) ? json_string_value(entry) : json_string_at(entry, "host");
        struct allowance allowance;
        struct error checked_before;
        if (!gate_parse_allowance(text, &allowance, &checked_before))
            continue;
        allowance.methods = json_object_get(entry, "methods");
        g_array_append_val(gate->allowances, allowance);
    }
    return gate;
}

void gate_free(Gate *gate)
{
    g_array_unref(gate->allowances);
    g_free(gate);
}
