#include "monitor/analysis/addresses.h"

#include <string.h>

#include "monitor/analysis/inquiry.h"
#include "monitor/search/opacity.h"

// Few labels that people choose are this long.
enum { LONGEST_WORDS = 28 };

const char *exchange_target(const struct exchange *exchange)
{
    const char *scheme_end = strstr(exchange->url, "://");
    const char *authority = scheme_end ? scheme_end + strlen("://") : exchange->url;
    return authority + strcspn(authority, "/?");
}

char *address_of_url(const char *url)
{
    g_autofree char *host = NULL;
    g_autofree char *path = NULL;
    if (!g_uri_split(url, G_URI_FLAGS_ENCODED_QUERY, NULL, NULL, &host, NULL, &path, NULL, NULL,
                     NULL) ||
        !host || strstr(path, "/..") || strchr(path, '\\'))
        return NULL;
    g_autofree char *lower_host = g_ascii_strdown(host, -1);
    return g_strconcat(lower_host, *path ? path : "/", NULL);
}

char *exchange_address(const struct exchange *exchange)
{
    g_autofree char *url = g_strndup(exchange->url, strcspn(exchange->url, "?"));
    g_autofree char *address = address_of_url(url);
    return address && path_beneath(address, exchange->host) ? g_steal_pointer(&address) : NULL;
}

static const char *label_before(const char *host, const char *label)
{
    const char *dot = label > host ? memrchr(host, '.', (size_t)(label - 1 - host)) : NULL;
    return dot ? dot + 1 : host;
}

const char *site_of(const char *host)
{
    if (g_hostname_is_ip_address(host))
        return host;
    const char *top = label_before(host, host + strlen(host));
    const char *site = label_before(host, top);
    // As in example.co.uk and example.com.au.
    bool is_registry =
        strlen(top) == 2 && (g_str_has_prefix(site, "co.") || g_str_has_prefix(site, "com."));
    return is_registry ? label_before(host, site) : site;
}

const char *exchange_place(const struct exchange *exchange)
{
    const char *site = site_of(exchange->host);
    struct span prefix = {(const guchar *)exchange->host, (size_t)(site - exchange->host)};
    bool is_data = strcspn(exchange->host, ".") >= LONGEST_WORDS || opaque_size(prefix) > 0;
    return is_data || strcmp(exchange->kind, "dns") == 0 ? site : exchange->host;
}

bool ip_is_loopback(const char *ip)
{
    return g_str_has_prefix(ip, "127.") || strcmp(ip, "::1") == 0;
}

void chain_add_exchange(json_t *chain, const struct exchange *exchange, const char *kind)
{
    if (!chain)
        return;
    g_autofree char *text =
        *exchange->url ? g_strdup_printf("%s %s", exchange->method, exchange->url)
        : strcmp(exchange->kind, "dns") == 0
            ? g_strdup_printf("DNS query for %s", exchange->host)
            : g_strdup_printf("%s to %s port %d", exchange->kind, exchange->host, exchange->port);
    json_t *link = chain_add(chain, kind, text);
    link_set_text(link, "host", exchange->host);
    link_set_number(link, "pid", exchange->pid);
    link_set_number(link, "exchange", exchange->seq);
}
