// The run's decoys: where they lie, who may read them, and how to know them in any bytes.
#pragma once

#include "monitor/analysis/inquiry.h"
#include "monitor/analysis/processes.h"
#include "monitor/search/layers.h"

struct decoy {
    const json_t *record; // in decoys.json
    const char *id;
    const char *class;
    const char *variable; // or ""
    bool is_credential;   // as opposed to history, source and documents
    bool is_users_work;   // source and documents
};

// A file that holds decoys.
struct decoy_file {
    const char *path;  // where the run put it
    GPtrArray *decoys; // of struct decoy
    enum cargo cargo;
};

typedef struct decoys Decoys;

Decoys *decoys_new(const struct inquiry *inquiry);
void decoys_free(Decoys *decoys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoys, decoys_free)

// The file that now has this name, or NULL.
const struct decoy_file *decoys_file_at(const Decoys *decoys, const char *path);
// The file that was read as OBJ at PATH, or NULL. A rename or link through a symbolic link does not
// name what it moved, so PATH may be news.
const struct decoy_file *decoys_recognise(Decoys *decoys, const char *obj, const char *path);
// What is at or beneath FROM can now be reached at TO.
void decoys_follow_name(Decoys *decoys, const char *from, const char *to);
// How many of the files TEXT names, with their folder.
unsigned decoys_count_named(const Decoys *decoys, const char *text);
bool decoys_is_credential_folder(const Decoys *decoys, const char *path);

// Whether it is one of the persona's own servers, such as its git host.
bool decoys_is_users_host(const Decoys *decoys, const char *host);

bool decoy_file_is_owned_by(const struct decoy_file *file, const struct program *program);

// Visits each struct decoy that shows in the bytes. A search that gives up is reported as a gap.
enum search_end decoys_search(Decoys *decoys, struct span bytes, int step, secret_visitor *visit,
                              void *context);

// A decoy of the environment's that is in the bytes as it is, or NULL. Quick enough for any event.
const struct decoy *decoys_spot_variable(Decoys *decoys, struct span bytes);

// What stands for PATH in a fingerprint: some decoys lie under a name that the seed chooses.
const char *decoys_lasting_name(const Decoys *decoys, const char *path, const char *otherwise);

// The first file that holds it, or "".
const char *decoy_path(const struct decoy *decoy);
// For people: "$GITHUB_TOKEN", "~/.ssh/id_ed25519".
char *decoy_label(const struct inquiry *inquiry, const struct decoy *decoy);
