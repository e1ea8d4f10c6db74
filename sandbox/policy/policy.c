#include "sandbox/policy/policy.h"

#include <glib.h>

#include "common/embedded.h"
#include "common/io.h"
#include "common/json.h"
#include "sandbox/policy/keys.h"

enum { LONGEST_CHAIN = 8, LARGEST_FILE = 4 << 20 };

// What every other policy starts from.
static const char base_policy[] = "strict";
static const char *const built_in[] = {base_policy, "offline", "open", NULL};
static const char *const syscall_lists[] = {"allow", "unavailable", "deny", NULL};

static char *read_text(const char *name, struct error *err)
{
    if (g_strv_contains(built_in, name)) {
        g_autofree char *path = g_strdup_printf("policies/%s.json", name);
        return g_strdup(embedded_find(path)->data);
    }
    char *text = read_user_text(name, LARGEST_FILE, err);
    if (!text && err->code == ENOENT) {
        error_set(err, 0, "there is no policy %s", name);
        error_set_remedy(err, "name strict, offline, open or a JSON file");
    }
    return text;
}

static bool check_no_conflict(const json_t *syscalls, struct error *err)
{
    for (const char *const *one = syscall_lists; *one; one++) {
        size_t index;
        json_t *call;
        json_array_foreach (json_object_get(syscalls, *one), index, call)
            for (const char *const *other = one + 1; *other; other++)
                if (json_array_has_string(json_object_get(syscalls, *other),
                                          json_string_value(call)))
                    return failure(err, "\"%s\" is in both syscalls.%s and syscalls.%s",
                                   json_string_value(call), *one, *other);
    }
    return true;
}

static json_t *read_file(const char *name, struct error *err)
{
    g_autofree char *text = read_text(name, err);
    if (!text)
        return NULL;
    json_error_t syntax;
    json_auto_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &syntax);
    if (!document) {
        error_set(err, 0, "policy %s, line %d: %s", name, syntax.line, syntax.text);
        error_set_remedy(err, "a policy is plain JSON, with no comments or trailing commas");
        return NULL;
    }
    if (!policy_check_file(document, err) ||
        !check_no_conflict(json_object_get(document, "syscalls"), err)) {
        error_prefix(err, "policy %s", name);
        return NULL;
    }
    return json_incref(document);
}

// A call that the extending file lists anywhere leaves the list that it was in.
static void forget_relisted_calls(json_t *inherited, const json_t *changes)
{
    for (const char *const *list = syscall_lists; *list; list++) {
        json_t *calls = json_object_get(inherited, *list);
        for (size_t i = json_array_size(calls); i-- > 0;) {
            const char *call = json_string_value(json_array_get(calls, i));
            bool relisted = false;
            for (const char *const *other = syscall_lists; *other; other++)
                relisted |= json_array_has_string(json_object_get(changes, *other), call);
            if (relisted)
                json_array_remove(calls, i);
        }
    }
    if (json_object_get(changes, "socket_families"))
        json_object_del(inherited, "socket_families");
}

void policy_merge(json_t *inherited, json_t *changes)
{
    const char *key;
    json_t *change;
    json_object_foreach (changes, key, change) {
        json_t *present = json_object_get(inherited, key);
        if (json_is_object(present) && json_is_object(change))
            policy_merge(present, change);
        else if (json_is_array(present) && json_is_array(change))
            json_array_extend(present, change);
        else
            json_object_set(inherited, key, change);
    }
}

// A relative path is taken from the folder of the file that names it.
static char *parent_name(const char *name, const json_t *document)
{
    const char *parent = json_string_at(document, "extends");
    if (!json_object_get(document, "extends"))
        return g_strdup(base_policy);
    if (g_strv_contains(built_in, parent) || g_path_is_absolute(parent))
        return g_strdup(parent);
    g_autofree char *folder = g_path_get_dirname(name);
    return g_build_filename(folder, parent, NULL);
}

static json_t *load_chain(const char *name, int depth, struct error *err)
{
    json_auto_t *document = read_file(name, err);
    if (!document || g_str_equal(name, base_policy))
        return json_incref(document);
    if (depth == LONGEST_CHAIN) {
        error_set(err, 0, "policy %s: \"extends\" goes in a circle, or more than %d files deep",
                  name, LONGEST_CHAIN);
        return NULL;
    }
    g_autofree char *parent = parent_name(name, document);
    json_t *policy = load_chain(parent, depth + 1, err);
    if (!policy) {
        if (depth == 0)
            error_prefix(err, "policy %s: extends", name);
        return NULL;
    }
    json_object_del(document, "extends");
    json_object_del(policy, "description");
    forget_relisted_calls(json_object_get(policy, "syscalls"),
                          json_object_get(document, "syscalls"));
    policy_merge(policy, document);
    return policy;
}

json_t *policy_load(const char *name, struct error *err)
{
    return load_chain(name, 0, err);
}

double policy_limit(const json_t *policy, const char *name)
{
    return json_number_value(json_object_get(json_object_get(policy, "limits"), name));
}
