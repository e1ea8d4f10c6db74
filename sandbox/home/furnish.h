// Makes the files that policies/home/files.json and project.json list.
#pragma once

#include "common/tree.h"
#include "sandbox/home/template.h"

// The made-up /etc and the home folder.
bool furnish_machine(Tree *root, struct filler *filler, struct error *err);

// The made-up project, with its git history, in FOLDER, which is absolute.
bool furnish_project(Tree *root, struct filler *filler, const char *folder, struct error *err);

// Gives each folder the age of the newest thing in it.
void date_folders(Tree *root);
