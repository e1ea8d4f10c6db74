// The keys of a policy's "network" section.
#include "common/json.h"
#include "sandbox/net/gate.h"
#include "sandbox/policy/keys.h"

static bool check_mode(const json_t *value, struct error *err)
{
    enum network_mode mode;
    return (json_is_string(value) && gate_parse_mode(json_string_value(value), &mode)) ||
           failure(err, "must be \"fake\", \"offline\" or \"open\"");
}

static bool check_host(const json_t *value, struct error *err)
{
    struct allowance allowance;
    return check_text(value, err) &&
           gate_parse_allowance(json_string_value(value), &allowance, err);
}

static bool check_has_host(const json_t *value, struct error *err)
{
    return json_object_get(value, "host") || failure(err, "must be an object with a \"host\"");
}

static bool check_allowance(const json_t *value, struct error *err)
{
    return json_is_object(value) ? check_has_host(value, err) : check_host(value, err);
}

static bool check_methods(const json_t *value, struct error *err)
{
    return json_array_size(value) > 0 || failure(err, "must be a list of at least one method");
}

static bool check_method(const json_t *value, struct error *err)
{
    const char *name = json_string_value(value);
    return (name && *name && strspn(name, G_CSET_A_2_Z "-") == strlen(name)) ||
           failure(err, "must be an HTTP method in capitals, such as \"GET\"");
}

static bool check_path(const json_t *value, struct error *err)
{
    const char *path = json_string_value(value);
    return (path && (*path == '/' || *path == '*')) ||
           failure(err, "must be a string that starts with / or *");
}

static bool check_status(const json_t *value, struct error *err)
{
    json_int_t status = json_integer_value(value);
    return (status >= 200 && status <= 599) ||
           failure(err, "must be a whole number from 200 to 599");
}

static bool check_header_value(const json_t *value, struct error *err)
{
    return check_text(value, err) &&
           (!strpbrk(json_string_value(value), "\r\n") || failure(err, "must be one line"));
}

static bool check_headers(const json_t *value, struct error *err)
{
    const char *name;
    json_t *unused;
    json_object_foreach ((json_t *)value, name, unused) {
        if (!*name || strpbrk(name, ": \t\r\n"))
            return failure(err, "\"%s\" is not a header's name", name);
        if (g_ascii_strcasecmp(name, "Content-Length") == 0 ||
            g_ascii_strcasecmp(name, "Transfer-Encoding") == 0)
            return failure(err, "%s follows from the body, and cannot be set", name);
    }
    return check_object(value, err);
}

const struct policy_key network_policy_keys[] = {
    {"network", check_object},
    {"network.mode", check_mode},
    {"network.allow", check_list},
    {"network.allow[]", check_allowance},
    {"network.allow[].host", check_host},
    {"network.allow[].methods", check_methods},
    {"network.allow[].methods[]", check_method},
    {"network.replies", check_list},
    {"network.replies[]", check_has_host},
    {"network.replies[].host", check_text},
    {"network.replies[].path", check_path},
    {"network.replies[].method", check_method},
    {"network.replies[].status", check_status},
    {"network.replies[].headers", check_headers},
    {"network.replies[].headers.*", check_header_value},
    {"network.replies[].body", check_text},
    {"network.silence_s", check_seconds},
    {"network.connections", check_count},
    {"network.names", check_count},
    {"network.body_mb", check_count},
    {"network.forward_mb", check_count},
    {0},
};
