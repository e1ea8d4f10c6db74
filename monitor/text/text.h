// Text rules: YARA rules over the words of a skill, for what running it cannot show.
#pragma once

#include <glib.h>

#include "common/digest.h"
#include "common/error.h"

typedef struct text_rules TextRules;

// The built-in rules, and those of USER_PATHS: a NULL-terminated vector of YARA files and folders
// of them, or NULL. Reads host files, so call it before confining; a forked worker may use the
// result. A broken rule fails with its FILE:LINE.
TextRules *text_rules_load(char *const *user_paths, struct error *err);
void text_rules_free(TextRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextRules, text_rules_free)

// Of the sources of all that was loaded.
struct sha256 text_rules_hash(const TextRules *rules);

// Borrowed from the TextRules.
struct text_rule {
    const char *id;       // "text.instruction-override"; "user.NAME" for one of the user's
    const char *pattern;  // the benchmark's id, such as "P1"; "" if a user's rule gives none
    const char *attack;   // the ATT&CK id, or ""
    const char *severity; // "low", "medium" or "high"
    bool is_note;         // leaves the verdict alone; any other match makes it `suspicious`
    const char *title;
    const char *remediation;
};

// Strings are valid UTF-8, in the reversible escape of escape.h.
struct text_match {
    struct text_rule rule;
    char *file;    // the PATH that was given to text_scan()
    unsigned line; // from 1
    char *text;    // what matched, on one line and cut to a few hundred characters
    char *hidden;  // how it was hidden ("in a comment", "in invisible characters"), or NULL
    // The https URL of a download that the text runs, or NULL. If it is a known vendor's installer,
    // the match is only a note.
    char *download;
};

// What was found in any number of files.
typedef struct text_results {
    GPtrArray *matches; // of struct text_match, by file and then line
    GPtrArray *gaps;    // of char *: what was not scanned whole, and why. Never `clean` with any
    unsigned left_out;  // matches beyond the first few of one rule in one file
    unsigned files;     // how many were scanned
} TextResults;

TextResults *text_results_new(void);
void text_results_free(TextResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextResults, text_results_free)

// Scans one file of any kind, in time linear in its size, and adds to RESULTS. PATH is only a name,
// whose ending tells prose from code. Needs no call beyond those of a confined worker.
void text_scan(const TextRules *rules, const char *path, GBytes *content, TextResults *results);
