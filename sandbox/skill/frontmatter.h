// The YAML at the top of a Markdown file.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// The offset in TEXT at which the Markdown starts.
size_t frontmatter_end(const char *text);

// An object whose scalars are all strings; empty if there is no frontmatter. Agents load a skill
// whose YAML is broken, so then each key is read alone, and *IS_BROKEN is set.
json_t *frontmatter_parse(const char *text, bool *is_broken);
