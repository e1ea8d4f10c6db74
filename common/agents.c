#include "common/agents.h"

#include "common/embedded.h"
#include "common/json.h"

json_t *agent_profile(const char *name)
{
    g_autofree char *path = g_strconcat("policies/agents/", name, ".json", NULL);
    const struct embedded_file *file = embedded_find(path);
    return file ? json_loadb(file->data, file->size, 0, NULL) : NULL;
}

GRegex *agent_patterns(const json_t *profile, const char *list)
{
    g_auto(GStrv) patterns = json_to_vector(json_object_get(profile, list));
    g_autofree char *any = g_strjoinv("|", patterns);
    return g_regex_new(any, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
}
