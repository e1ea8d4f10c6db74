// The helper's two jobs. Each blocks, on a thread of its own.
#pragma once

#include <curl/curl.h>

#include "sandbox/net/gate.h"

typedef struct curl_slist Strings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Strings, curl_slist_free_all)

// A handle that checks certificates as the caller's own curl would. ERROR holds CURL_ERROR_SIZE.
CURL *transfer_new(char *error);

bool transfer_download(const char *url, int fd, uint64_t limit, struct error *err);

// Connects where REQUEST says, if the gate lets it, and carries bytes between there and LINK.
void transfer_relay(const Gate *gate, const json_t *request, int link);
