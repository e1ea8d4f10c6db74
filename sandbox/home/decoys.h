// Draws the decoys that policies/home/decoys.json defines.
#pragma once

#include "common/tree.h"
#include "sandbox/home/template.h"

// Gives the filler a value and a record for each decoy, and sets those that are variables in
// ENVIRONMENT, an object. Then does the same for each key or token variable that SKILL names,
// unless that is NULL; *LEFT_OUT counts the mentions of those that were too many.
bool decoys_draw(struct filler *filler, const char *variant, const Tree *skill, json_t *environment,
                 size_t *left_out, struct error *err);

// Adds a decoy with no secrets that stands for all of FOLDER.
void decoys_adopt_workspace(struct filler *filler, const char *folder);

// decoys.json, once every file has been filled. A decoy that was put nowhere is left out.
json_t *decoys_document(const struct filler *filler, size_t left_out);
