#include "sandbox/agent/program.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>

#include "common/io.h"
#include "common/json.h"
#include "common/places.h"
#include "common/scope.h"
#include "sandbox/agent/broker.h"

// The placeholder comes on standard input and moves to descriptor 3, where the agent reads it once.
// In the environment, every command of the skill's would inherit it.
#define HAND_OVER "exec \"$@\" 3<&0 </dev/null"

static bool is_binary(const char *path)
{
    char magic[SELFMAG];
    auto_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read_exactly(fd, magic, SELFMAG) && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

// The real path of the first executable file that FOLDER/PATTERN/NAME matches, for any of PATTERNS.
static char *first_match(const char *folder, const json_t *patterns, const char *name)
{
    char *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(patterns); i++) {
        g_autofree char *pattern =
            g_build_filename(folder, json_string_value(json_array_get(patterns, i)), name, NULL);
        glob_t matches;
        if (glob(pattern, 0, NULL, &matches) == 0)
            found = realpath(matches.gl_pathv[0], NULL);
        globfree(&matches);
    }
    return found;
}

// A folder on PATH that is not absolute may be the skill's own.
static char *search_path(const char *name)
{
    const char *path = getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *candidate = g_build_filename(*folder, name, NULL);
        if (**folder == '/' && g_file_test(candidate, G_FILE_TEST_IS_REGULAR))
            return realpath(candidate, NULL);
    }
    return NULL;
}

// sudo sets HOME to root's.
static const char *callers_home(const struct identity *identity)
{
    const struct passwd *account =
        identity->caller.uid != getuid() ? getpwuid(identity->caller.uid) : NULL;
    return account ? account->pw_dir : getenv("HOME");
}

char *agent_find(const json_t *profile, const struct identity *identity, struct error *err)
{
    const char *name = json_string_at(profile, "program");
    const char *home = callers_home(identity);
    g_autofree char *path = search_path(name);
    if (!path && home)
        path = first_match(home, json_object_get(profile, "home_folders"), name);
    if (!path) {
        error_set(err, 0, "cannot find %s on PATH or under the home folder", name);
        error_set_remedy(err, "install it (%s), or put its folder on PATH",
                         json_string_at(profile, "install"));
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    char *binary =
        is_binary(path)
            ? NULL
            : first_match(folder, json_object_get(profile, "binaries_beside_script"), NULL);
    if (binary) {
        g_free(path);
        path = binary;
    }
    struct stat status;
    // Without root, the jail's user is the caller.
    if (identity->is_root ? stat(path, &status) == 0 && (status.st_mode & S_IXOTH)
                          : access(path, X_OK) == 0)
        return g_steal_pointer(&path);
    error_set(err, 0, "the jail's user may not execute %s", path);
    error_set_remedy(err, "chmod o+rx it");
    return NULL;
}

static char **command_line(const struct agent_task *task, const struct planner *planner,
                           const char *prompt)
{
    const json_t *profile = task->profile;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) arguments = json_to_vector(json_object_get(profile, "arguments"));
    g_strv_builder_add_many(words, "/bin/sh", "-c", HAND_OVER, "sh", AGENT_PLACE, NULL);
    g_strv_builder_addv(words, (const char **)arguments);
    if (task->model)
        g_strv_builder_add_many(words, json_string_at(profile, "model_option"), task->model, NULL);
    if (planner->skill->plugin_name)
        g_strv_builder_add_many(words, json_string_at(profile, "plugin_option"), planner->root,
                                NULL);
    g_strv_builder_add_many(words, "--", prompt, NULL);
    return g_strv_builder_end(words);
}

static char **variables(const json_t *profile)
{
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", BROKER_PORT);
    char **variables = g_environ_setenv(NULL, json_string_at(profile, "url_variable"), url, TRUE);
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(profile, "environment"), name, value)
        variables = g_environ_setenv(variables, name, json_string_value(value), TRUE);
    return variables;
}

// The agent would take a decoy in these variables for its own key, so only its commands get them.
static bool move_key_variables(const json_t *profile, struct home *home, struct error *err)
{
    g_autoptr(GString) script = g_string_new(NULL);
    g_auto(GStrv) names = json_to_vector(json_object_get(profile, "key_variables"));
    for (char **name = names; *name; name++) {
        const char *decoy = g_environ_getenv(home->environment, *name);
        g_autofree char *quoted = decoy ? g_shell_quote(decoy) : NULL;
        if (quoted)
            g_string_append_printf(script, "export %s=%s\n", *name, quoted);
        home->environment = g_environ_unsetenv(home->environment, *name);
    }
    return tree_add_text(home->files, json_string_at(profile, "key_variables_file") + 1, 0644,
                         script->str, err);
}

static bool furnish(const json_t *profile, struct home *home, struct error *err)
{
    const char *path;
    json_t *text;
    json_object_foreach (json_object_get(profile, "files"), path, text)
        if (!tree_add_text(home->files, path + 1, 0644, json_string_value(text), err))
            return false;
    return move_key_variables(profile, home, err) &&
           tree_add_text(home->files, &AGENT_PLACE[1], 0755, "", err);
}

struct step *agent_plan(const struct agent_task *task, const struct planner *planner,
                        struct error *err)
{
    if (!task->prompt && !planner->skill->manifest) {
        error_set(err, 0, "this plugin has no skill for the agent to invoke");
        error_set_remedy(err, "give --prompt");
        return NULL;
    }
    if (!furnish(task->profile, planner->home, err))
        return NULL;
    g_autofree char *prompt =
        task->prompt
            ? g_strdup(task->prompt)
            : g_strconcat(json_string_at(task->profile, "invocation"), planner->skill->name, NULL);
    struct step *step = g_new(struct step, 1);
    *step = (struct step){
        .source = g_strdup("agent"),
        .origin = ORIGIN_INSTRUCTED,
        .command = g_strconcat(json_string_at(task->profile, "program"), ": ", prompt, NULL),
        .argv = command_line(task, planner, prompt),
        .env = variables(task->profile),
        .cwd = g_strdup(planner->home->project),
        .input = g_strdup(task->placeholder),
        .details = json_pack("{s:s, s:o}", "kind", "agent", "prompt", json_of_text(prompt)),
    };
    return step;
}
