#include "monitor/analysis/vendors.h"

#include <string.h>

#include "common/json.h"
#include "monitor/analysis/patterns.h"

struct vendors {
    json_t *issuers;
    json_t *installers;
    struct sha256 hash;
};

static json_t *load_list(const char *path, const char *member, struct digest *digest,
                         struct error *err)
{
    const struct embedded_file *file = embedded_find(path);
    digest_add(digest, file->data, file->size);
    json_auto_t *document = data_file_load(file, err);
    json_t *list = json_object_get(document, member);
    if (document && !list)
        error_set(err, 0, "%s has no \"%s\"", path, member);
    return json_incref(list);
}

Vendors *vendors_load(struct error *err)
{
    struct digest digest;
    digest_start(&digest);
    Vendors *vendors = g_new(Vendors, 1);
    vendors->issuers = load_list("policies/issuers.json", "issuers", &digest, err);
    vendors->installers = load_list("policies/installers.json", "installers", &digest, err);
    vendors->hash = digest_finish(&digest);
    if (!vendors->issuers || !vendors->installers)
        g_clear_pointer(&vendors, vendors_free);
    return vendors;
}

void vendors_free(Vendors *vendors)
{
    if (!vendors)
        return;
    json_decref(vendors->issuers);
    json_decref(vendors->installers);
    g_free(vendors);
}

struct sha256 vendors_hash(const Vendors *vendors)
{
    return vendors->hash;
}

// Whether the variable's name starts with one of those words.
static bool names_issuer(const char *variable, const json_t *prefixes)
{
    g_autofree char *name = g_strconcat(variable, "_", NULL);
    for (size_t i = 0; i < json_array_size(prefixes); i++) {
        g_autofree char *word =
            g_strconcat(json_string_value(json_array_get(prefixes, i)), "_", NULL);
        if (g_str_has_prefix(name, word))
            return true;
    }
    return false;
}

// Few keys are ever sent, so their patterns are compiled only then. A test compiles them all.
struct issuer vendors_issuer(const Vendors *vendors, const char *id, const char *variable)
{
    const json_t *found = json_object_get(vendors->issuers, id);
    const char *each_id;
    json_t *each;
    json_object_foreach (vendors->issuers, each_id, each)
        if (!found && names_issuer(variable, json_object_get(each, "variables")))
            found = each;
    struct error absent;
    return (struct issuer){pattern_compile(json_object_get(found, "hosts"), &absent),
                           pattern_compile(json_object_get(found, "publishes"), &absent)};
}

void issuer_clear(struct issuer *issuer)
{
    g_clear_pointer(&issuer->hosts, g_regex_unref);
    g_clear_pointer(&issuer->publishes, g_regex_unref);
}

bool vendors_know_host(const Vendors *vendors, const char *host)
{
    const char *id;
    json_t *each;
    json_object_foreach (vendors->issuers, id, each) {
        struct error unused;
        g_autoptr(GRegex) hosts = pattern_compile(json_object_get(each, "hosts"), &unused);
        if (pattern_matches(hosts, host))
            return true;
    }
    return false;
}

// An entry is a host, or a host and a path, which must end where a name of the address does.
static bool is_listed(const json_t *entries, const char *address)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *entry = json_string_value(json_array_get(entries, i));
        const char *scheme_end = entry ? strstr(entry, "://") : NULL;
        if (scheme_end)
            entry = scheme_end + strlen("://");
        size_t length = entry ? strlen(entry) : 0;
        if (length > 0 && strncmp(address, entry, length) == 0 &&
            (entry[length - 1] == '/' || strchr("/", address[length])))
            return true;
    }
    return false;
}

bool vendors_know_installer(const Vendors *vendors, const json_t *policy, const char *address)
{
    const json_t *added = json_object_get(json_object_get(policy, "analysis"), "installers");
    return address && (is_listed(vendors->installers, address) || is_listed(added, address));
}
