// Skills named by a URL. Whatever is fetched becomes an archive in memory, and is read like any.
#pragma once

#include "sandbox/skill/source.h"

bool is_url(const char *text);

// What a URL asks for.
struct remote {
    char *url;      // of the repository or file
    char *ref_path; // "REF/PATH" from a forge's web address, or ""; REF may hold slashes
    enum { REMOTE_REPOSITORY, REMOTE_ARCHIVE, REMOTE_MANIFEST } kind;
};

// REMOTE starts zeroed.
bool remote_parse(struct remote *remote, const char *url, struct error *err);
void remote_clear(struct remote *remote);
#define auto_remote __attribute__((cleanup(remote_clear))) struct remote

// Fills in SOURCE, whose `given` and `allowance` are set.
bool remote_fetch(struct skill_source *source, const char *url, const struct identity *identity,
                  struct error *err);
