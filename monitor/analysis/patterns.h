// The data files of the analysis, and the regular expressions in them.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/embedded.h"
#include "common/error.h"

json_t *data_file_load(const struct embedded_file *file, struct error *err);

// SOURCE is a string, or an array of alternatives. Matching is by bytes, so any text will do.
GRegex *pattern_compile(const json_t *source, struct error *err);

static inline bool pattern_matches(const GRegex *pattern, const char *text)
{
    return pattern && g_regex_match(pattern, text, 0, NULL);
}
