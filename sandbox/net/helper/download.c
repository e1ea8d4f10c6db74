#include "common/github.h"
#include "common/io.h"
#include "sandbox/net/helper/transfer.h"

enum { CONNECT_TIMEOUT_S = 30, STALL_S = 60, MOST_REDIRECTS = 10 };

CURL *transfer_new(char *error)
{
    CURL *curl = curl_easy_init();
    *error = '\0';
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    // The curl program reads these. The library, which reads the proxy variables, does not.
    const char *bundle = getenv("CURL_CA_BUNDLE");
    if (!bundle || !*bundle)
        bundle = getenv("SSL_CERT_FILE");
    if (bundle && *bundle) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, bundle);
    }
    const char *folder = getenv("SSL_CERT_DIR");
    if (folder && *folder)
        curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
    return curl;
}

struct destination {
    int fd;
    uint64_t room;
    int cause; // an errno
};

static size_t save(char *bytes, size_t size, size_t count, void *context)
{
    struct destination *destination = context;
    size_t length = size * count;
    errno = EFBIG;
    if (length > destination->room || !write_all(destination->fd, bytes, length)) {
        destination->cause = errno;
        return 0;
    }
    destination->room -= length;
    return length;
}

// libcurl does not pass it on when it is redirected to another host or port.
static void offer_github_token(CURL *curl, const char *url)
{
    const char *token = getenv("GITHUB_TOKEN");
    const char *server = github_server();
    if (token && *token && g_str_has_prefix(url, server) && url[strlen(server)] == '/') {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    }
}

// ENOENT says that asking again is of no use.
static int cause_of(CURL *curl)
{
    enum { NOT_FOUND = 404, GONE = 410 };
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status == NOT_FOUND || status == GONE ? ENOENT : 0;
}

bool transfer_download(const char *url, int fd, uint64_t limit, struct error *err)
{
    char error[CURL_ERROR_SIZE];
    struct destination destination = {fd, limit};
    g_autoptr(CURL) curl = transfer_new(error);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "skillrun/" SKILLRUN_VERSION);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)CURLPROTO_HTTPS);
#endif
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, save);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &destination);
    offer_github_token(curl, url);
    CURLcode result = curl_easy_perform(curl);
    if (result == CURLE_OK)
        return true;
    errno = destination.cause;
    if (destination.cause)
        return failure_errno(err, "the download stopped");
    error_set(err, 0, "%s", *error ? error : curl_easy_strerror(result));
    err->code = cause_of(curl);
    return with_remedy(err, "check the address, or download it yourself and name the file");
}
