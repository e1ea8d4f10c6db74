// Fills the {{placeholders}} of the data under policies/home. docs/home.md lists them.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

#include "common/embedded.h"
#include "common/error.h"

enum { DAY_S = 24 * 3600 };

struct filler {
    GRand *random;
    int64_t today;    // its first second, so that one seed gives the same files all day
    json_t *values;   // text by name: the persona's, and each decoy's by its id
    json_t *decoys;   // the records of decoys.json, by id
    const char *path; // while set, a decoy that is filled in records that it lies there
    json_t *secrets;  // while set, collects each random string
    char *unknown;    // the first placeholder that meant nothing
};

void filler_start(struct filler *filler, uint64_t seed);
// Fails if a placeholder meant nothing.
bool filler_check(const struct filler *filler, struct error *err);
void filler_clear(struct filler *filler);
#define auto_filler __attribute__((cleanup(filler_clear))) struct filler

char *fill_text(struct filler *filler, const char *text);
// A copy of VALUE, filled if it is a string or a list.
json_t *fill_json(struct filler *filler, const json_t *value);
void append_random_bytes(struct filler *filler, GByteArray *bytes, size_t count);

// A moment in the working hours of that many days ago.
int64_t days_ago(const struct filler *filler, int64_t days);

// FOLDER/NAME under policies/home.
const struct embedded_file *home_data_file(const char *folder, const char *name, struct error *err);
json_t *home_data_load(const char *name, struct error *err);
