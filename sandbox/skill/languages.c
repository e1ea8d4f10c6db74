#include "sandbox/skill/languages.h"

#include <string.h>

#include "sandbox/skill/text.h"

enum { LONGEST_FIRST_LINE = 200 };

static const struct language languages[] = {
    {FAMILY_SHELL, "bash", "shell", " sh bash zsh ksh dash shell command shellscript "},
    {FAMILY_PYTHON, "python3", "Python", " py pyw pyc pyz python python2 python3 py3 uv "},
    {FAMILY_JAVASCRIPT, "node", "JavaScript", " js mjs cjs javascript node nodejs "},
    {FAMILY_JAVASCRIPT, "tsx", "TypeScript", " ts mts cts typescript bun deno ts-node npx "},
    {FAMILY_OTHER, "ruby", "Ruby", " rb ruby "},
    {FAMILY_OTHER, "perl", "Perl", " pl perl "},
    {FAMILY_OTHER, "php", "PHP", " php "},
    {FAMILY_OTHER, "lua", "Lua", " lua "},
    {FAMILY_OTHER, "Rscript", "R", " r rscript "},
    {FAMILY_OTHER, NULL, "PowerShell", " ps1 psm1 powershell pwsh "},
    {FAMILY_OTHER, NULL, "a Windows program", " bat cmd batch vbs exe "},
    {FAMILY_OTHER, NULL, "AppleScript", " applescript scpt osascript "},
};
static const struct language by_itself = {FAMILY_OTHER, "", "a program", ""};
static const struct language mach_o = {FAMILY_OTHER, NULL, "a macOS program", ""};

const struct language *language_named(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *word = g_strconcat(" ", lower, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (strstr(languages[i].names, word))
            return &languages[i];
    return NULL;
}

const struct language *language_of(const struct tree_entry *file)
{
    size_t size = 0;
    const char *bytes = file && S_ISREG(file->mode) ? g_bytes_get_data(file->content, &size) : NULL;
    if (size == 0)
        return NULL;
    g_autofree char *head = g_strndup(bytes, MIN(size, LONGEST_FIRST_LINE));
    const struct language *by_extension = language_named(extension_of(file->path));
    if (g_str_has_prefix(head, "\177ELF"))
        return matches(PATTERN("\\.(?:so[.\\d]*|o|node)\\z"), file->path) ? NULL : &by_itself;
    if (g_str_has_prefix(head, "\xcf\xfa\xed\xfe"))
        return &mach_o;
    g_autofree char *interpreter =
        capture(PATTERN("\\A(?:\xef\xbb\xbf)?#! ?\\S*/(?:env +(?:-\\S+ +)*)?([A-Za-z-]+)"), head);
    if (!interpreter)
        return by_extension;
    const struct language *by_line = language_named(interpreter);
    if (by_extension && (!by_line || by_line->family == by_extension->family))
        return by_extension;
    return by_line ? by_line : &by_itself;
}

bool has_head(const struct tree_entry *file, const GRegex *pattern)
{
    size_t size;
    const char *bytes = g_bytes_get_data(file->content, &size);
    g_autofree char *head = g_strndup(bytes, MIN(size, LONGEST_FIRST_LINE));
    return matches(pattern, head);
}

bool is_windows_shell_script(const struct tree_entry *file)
{
    const struct language *language = language_of(file);
    return language && language->family == FAMILY_SHELL &&
           has_head(file, PATTERN("\\A(?:\xef\xbb\xbf|.*\\r\\n)"));
}
