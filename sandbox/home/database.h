// SQLite files of one small table, which is what a browser's stores need to be believed. Linking
// the library would add its load time to every run.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/error.h"

// COLUMNS is SQL. ROWS is a list of lists: a number is an integer, a string text, and a string in
// a list of its own a blob. All rows must fit one page.
GBytes *database_make(const char *table, const char *columns, const json_t *rows,
                      struct error *err);
