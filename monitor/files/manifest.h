// The skill as it ran.
#pragma once

#include "monitor/files/contents.h"

// Keeps the files beneath the skill's and the plugin's folder, and returns the text of skill.json.
// Each folder is absolute, or NULL.
GBytes *manifest_record(const Tree *baseline, const char *skill, const char *plugin,
                        ContentKeeper *keeper, struct error *err);
