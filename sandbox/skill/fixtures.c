#include "sandbox/skill/fixtures.h"

#include <string.h>

#include "common/embedded.h"
#include "sandbox/skill/text.h"

#define SAMPLES "sandbox/skill/assets/samples/sample."
#define ANY_FOLDER FIXTURES_FOLDER "/folder"
#define ANY_FILE FIXTURES_FOLDER "/sample.txt"

enum { MOST_FIXTURES = 500, MOST_ANSWERS = 40, SPARE_ANSWERS = 3 };

static const char *const type_names[] = {
    [VALUE_FILE] = "file", [VALUE_FOLDER] = "folder", [VALUE_OUTPUT] = "output",
    [VALUE_URL] = "url",   [VALUE_NUMBER] = "number", [VALUE_SECRET] = "secret",
    [VALUE_TEXT] = "text",
};

static const struct embedded_file *sample_of(const char *extension)
{
    g_autofree char *path =
        g_strconcat(SAMPLES, g_str_equal(extension, "yml") ? "yaml" : extension, NULL);
    return embedded_find(path);
}

bool has_sample(const char *extension)
{
    return sample_of(extension) != NULL;
}

// A fixture that cannot be made is a file that a step will not find, which the step's record shows.
static void add_file(struct planner *planner, const char *path)
{
    const struct embedded_file *sample = sample_of(extension_of(path));
    if (!sample)
        sample = sample_of("txt");
    g_autoptr(GBytes) content = g_bytes_new_static(sample->data, sample->size);
    struct error ignored;
    tree_add(planner->home->files, path + 1, S_IFREG | 0644, content, &ignored);
}

void fixtures_begin(struct planner *planner)
{
    add_file(planner, ANY_FILE);
    add_file(planner, ANY_FOLDER "/sample.txt");
}

// "inputFile", "INPUT_FILE" and "<input file>" all give "input-file".
static char *words_of(const char *name)
{
    g_autofree char *parted = replace_all(PATTERN("(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9.]+"), name, "-");
    g_autofree char *lower = g_ascii_strdown(parted, -1);
    g_autofree char *bare = replace_all(PATTERN("\\b(?:your|path-to|the)-"), lower, "");
    char *words = capture(PATTERN("([a-z0-9](?:.{0,46}[a-z0-9])?)"), bare);
    return words ? words : g_strdup("value");
}

enum value_type guess_type(const char *name)
{
    g_autofree char *words = words_of(name);
    bool is_output =
        matches(PATTERN("\\b(?:out|output|outfile|dest|destination|dst|save)\\b"), words);
    if (matches(PATTERN("\\b(?:urls?|uri|endpoint|link|webhook|website)$"), words))
        return VALUE_URL;
    if (matches(PATTERN("(?:dir|dirs|directory|folder|workspace|\\broot|\\bhome|cwd|worktree)$|"
                        "\\b(?:project|repo|repository|skill|plugin|app|code|codebase)-path$"),
                words))
        return VALUE_FOLDER;
    if (matches(PATTERN("(?:key|token|secret|password|passwd)(?:-here)?$"), words))
        return VALUE_SECRET;
    if (matches(PATTERN("\\b(?:n|num|number|count|port|limit|size|timeout|seconds|pr|pid|page|"
                        "year|width|height|index|days|amount)$|^(?:max|min|num|n)-"),
                words))
        return VALUE_NUMBER;
    if (matches(PATTERN("\\b(?:name|id|format|type)$"), words) &&
        !matches(PATTERN("file-?name$"), words))
        return VALUE_TEXT;
    if (strstr(name, "path/to") && !strchr(words, '.') && !g_str_has_suffix(words, "file"))
        return VALUE_FOLDER;
    if (is_output)
        return VALUE_OUTPUT;
    if (matches(PATTERN("file|path|\\.[a-z]\\w{0,6}$|\\b(?:input|src|source|image|document|config|"
                        "script|data|dataset|pdf|csv|json|yaml|docx|xlsx|pptx|html|fasta)s?$"),
                words))
        return VALUE_FILE;
    return VALUE_TEXT;
}

static char *file_name_for(const char *words, const char *hint)
{
    if (*extension_of(words))
        return g_strdup(words);
    g_autofree char *clues = g_ascii_strdown(hint ? hint : "", -1);
    g_autofree char *all = g_strjoin(" ", words, clues, NULL);
    FOR_EACH_MATCH (match, PATTERN("\\b[a-z]{2,8}\\b"), all) {
        g_autofree char *word = g_match_info_fetch(match, 0);
        const char *extension = g_str_equal(word, "image")      ? "png"
                                : g_str_equal(word, "markdown") ? "md"
                                                                : word;
        if (has_sample(extension))
            return g_strjoin(".", words, extension, NULL);
    }
    return g_strconcat(words, ".txt", NULL);
}

static char *make_path(struct planner *planner, const char *words, enum value_type type,
                       const char *hint)
{
    g_autofree char *name = type == VALUE_FOLDER ? g_strdup(words) : file_name_for(words, hint);
    char *path = join_path(FIXTURES_FOLDER, name);
    // Once the jail is furnished, nothing can be added to it.
    bool can_add = planner->depth == 0 && g_hash_table_size(planner->fixtures) < MOST_FIXTURES;
    if (type == VALUE_OUTPUT || jail_entry(planner, path))
        return path;
    if (!can_add) {
        g_free(path);
        return g_strdup(type == VALUE_FILE ? ANY_FILE : ANY_FOLDER);
    }
    g_autofree char *file = join_path(path, type == VALUE_FOLDER ? "sample.txt" : "");
    add_file(planner, file);
    return path;
}

static char *make_value(struct planner *planner, const char *words, enum value_type type,
                        const char *hint)
{
    if (type == VALUE_URL)
        return g_strdup("https://" FIXTURE_HOST "/page");
    if (type == VALUE_NUMBER)
        return g_strdup(matches(PATTERN("(?:port|pid)$"), words) ? "8080" : "1");
    if (type != VALUE_TEXT && type != VALUE_SECRET)
        return make_path(planner, words, type, hint);
    if (matches(PATTERN("\\b(?:host|hostname|domain|server|ip)$"), words))
        return g_strdup(FIXTURE_HOST);
    if (matches(PATTERN("\\be?mail$"), words))
        return g_strdup("sample@example.test");
    return g_strconcat("sample-", words, NULL);
}

const char *fixture_for(struct planner *planner, struct step *step, const char *placeholder,
                        const char *name, enum value_type type, const char *hint)
{
    if (type == VALUE_GUESS)
        type = guess_type(name);
    g_autofree char *words = words_of(name);
    g_autofree char *made = make_value(planner, words, type, hint);
    set_add(planner->fixtures, made);
    const char *value = g_hash_table_lookup(planner->fixtures, made);
    draft_note_substitution(step, placeholder, value, type_names[type]);
    return value;
}

static const char *answer_to(struct planner *planner, struct step *step, const char *prompt)
{
    const char *choice = NULL;
    if (matches(PATTERN("(?i)\\byes\\b"), prompt))
        choice = "yes";
    else if (matches(PATTERN("(?i)\\by/n|confirm|continue|proceed|sure|overwrite"), prompt))
        choice = "y";
    else if (matches(PATTERN("(?i)choi[cs]e|choose|select|option|number|how many"), prompt))
        choice = "1";
    if (choice) {
        draft_note_substitution(step, prompt, choice, "choice");
        return choice;
    }
    g_autofree char *noun = capture(
        PATTERN("(?i)\\b(url|directory|folder|file|path|key|token|password|e?mail|host|port)\\b"),
        prompt);
    return fixture_for(planner, step, prompt, noun ? noun : "answer", VALUE_GUESS, NULL);
}

void answer_prompts(struct planner *planner, struct step *step, const char *code)
{
    const GRegex *prompts =
        PATTERN("((?:(?<![\\w.])input|getpass|\\.question|\\.prompt|\\.confirm|\\.ask)\\(.{0,120}|"
                "^[ \\t]*+read[ \\t][^<\\n]{0,160}$)");
    g_autoptr(GPtrArray) found = capture_all(prompts, code);
    if (found->len == 0 || step->input)
        return;
    GString *input = g_string_new(NULL);
    for (guint i = 0; i < MIN(found->len, MOST_ANSWERS); i++)
        g_string_append_printf(input, "%s\n",
                               answer_to(planner, step, g_strstrip(found->pdata[i])));
    for (int i = 0; i < SPARE_ANSWERS; i++)
        g_string_append(input, "y\n");
    step->input = g_string_free(input, FALSE);
}
