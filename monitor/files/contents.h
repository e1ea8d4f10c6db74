// Reads the jail's files, and keeps them in files/. The work is bounded by the space that they
// take up, however large they claim to be and however many names they have.
#pragma once

#include "common/identity.h"
#include "monitor/files/facts.h"
#include "monitor/files/walk.h"

typedef struct content_keeper ContentKeeper;

// STORE_FD is borrowed, and is written with OWNER's file access.
ContentKeeper *content_keeper_new(int store_fd, struct owner owner);
void content_keeper_free(ContentKeeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContentKeeper, content_keeper_free)

bool content_keep_bytes(ContentKeeper *keeper, GBytes *bytes, struct error *err);

// Keeps a regular file of a dead jail, and sets the hash and is_text of FACTS. A file with too many
// holes is left unread, and its hash empty.
bool content_keep_file(ContentKeeper *keeper, const struct walk_entry *file,
                       struct file_facts *facts, struct error *err);

// Whether a regular file holds exactly EXPECTED. One that cannot be read does not.
bool content_equals(const struct walk_entry *file, GBytes *expected);

// A regular file's content, or a link's target. Fails if that has outgrown the entry's status.
GBytes *content_read(const struct walk_entry *entry, struct error *err);
