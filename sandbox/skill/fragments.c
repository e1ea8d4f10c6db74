#include "sandbox/skill/fragments.h"

#include <string.h>

#include "sandbox/skill/text.h"

static const char python_names[] =
    " False None True and as assert async await break class continue def del elif else except "
    "finally"
    " for from global if import in is lambda nonlocal not or pass raise return try while with yield"
    " match case abs all any bin bool bytearray bytes callable chr classmethod compile complex "
    "dict dir"
    " divmod enumerate eval exec exit filter float format frozenset getattr globals hasattr hash "
    "help hex"
    " id input int isinstance issubclass iter len list locals map max min next object oct open ord "
    "pow"
    " print property range repr reversed round set setattr slice sorted staticmethod str sum super "
    "tuple"
    " type vars zip Exception BaseException KeyboardInterrupt SystemExit f r b rb __name__ "
    "__import__"
    " __file__ __builtins__ ";
static const char javascript_names[] =
    " async await break case catch class const continue default delete do else export extends false"
    " finally for from function if import in instanceof let new null of return static super switch "
    "this"
    " throw true try typeof undefined var void while yield as Array Boolean Buffer Date Function "
    "JSON Map"
    " Math Number Object Promise RegExp Set String Symbol URL URLSearchParams Uint8Array WebSocket"
    " FormData Blob atob btoa console encodeURIComponent decodeURIComponent eval fetch globalThis "
    "module"
    " parseInt parseFloat process require setTimeout setInterval __dirname string number any ";

// CODE without comments, and with every string emptied.
static char *bare_code(const char *code, enum language_family family)
{
    const GRegex *python = PATTERN("#.*|\"\"\"[\\s\\S]*?(?:\"\"\"|\\z)|'''[\\s\\S]*?(?:'''|\\z)|"
                                   "\"(?:[^\"\\\\\\n]++|\\\\.)*+\"?|'(?:[^'\\\\\\n]++|\\\\.)*+'?");
    const GRegex *javascript =
        PATTERN("//.*|/\\*[\\s\\S]*?(?:\\*/|\\z)|`[^`]*+`?|"
                "\"(?:[^\"\\\\\\n]++|\\\\.)*+\"?|'(?:[^'\\\\\\n]++|\\\\.)*+'?");
    return replace_all(family == FAMILY_PYTHON ? python : javascript, code, " ");
}

static void add_defined_names(GHashTable *names, const char *bare)
{
    const GRegex *definitions = PATTERN(
        "\\bimport\\b(?:[^\\n({]{0,300}(?:\\([^)]{0,2000}|\\{[^}]{0,2000})?)|\\bfrom [\\w.]++|"
        "\\b(?:def|function\\*?|catch) ?\\w*+ ?\\([^)]{0,2000}|\\b(?:class|as|interface|type) "
        "\\w++|"
        "\\blambda\\b[^:]{0,200}|\\bfor\\b[^\\n]{1,200}?\\b(?:in|of)\\b|"
        "\\b(?:const|let|var) [^=\\n]{1,200}|(?:\\([^()]{0,200}\\)|\\b\\w++) ?=>|\\b\\w++ ?:=|"
        "(?:^|;)[ \\t]*+[\\w, ()*]{1,200}+(?::[^=\\n]{1,80})?=(?!=)");
    FOR_EACH_MATCH (definition, definitions, bare) {
        g_autofree char *text = g_match_info_fetch(definition, 0);
        g_autoptr(GPtrArray) words = capture_all(PATTERN("(\\w+)"), text);
        for (guint i = 0; i < words->len; i++)
            set_add(names, words->pdata[i]);
    }
}

// The first name that is used and defined nowhere. BARE is cut short where it stands.
static char *cut_at_unknown_name(char *bare, enum language_family family)
{
    g_autoptr(GHashTable) defined = set_new();
    add_defined_names(defined, bare);
    FOR_EACH_MATCH (use, PATTERN("(?<![\\w.$])[A-Za-z_]\\w*+(?! ?=[^=]|:)"), bare) {
        g_autofree char *name = g_match_info_fetch(use, 0);
        g_autofree char *word = g_strconcat(" ", name, " ", NULL);
        if (!g_hash_table_contains(defined, name) && !g_str_has_suffix(name, "Error") &&
            !strstr(family == FAMILY_PYTHON ? python_names : javascript_names, word)) {
            bare[match_start(use, 0)] = '\0';
            return g_steal_pointer(&name);
        }
    }
    return NULL;
}

char *why_fragment(const char *code, enum language_family family)
{
    g_autofree char *bare = bare_code(code, family);
    bool imports_all = matches(PATTERN("import \\*$"), bare);
    bool acts = matches(
        PATTERN("^(?!(?:async )?(?:def|class|function|import|from|export|interface|type)\\b)"
                "[^\\s@)}\\]].*\\(|^(?:if|try|for|while)\\b|^[(!]"),
        bare);
    g_autofree char *unknown = imports_all ? NULL : cut_at_unknown_name(bare, family);
    bool reaches_out = matches(
        PATTERN("\\b(?:os|subprocess|socket|shutil|requests|urllib|request|httpx|fs|https?|net|"
                "child_process)\\.[\\w.]++\\(|\\b(?:open|urlopen|exec\\w*|eval|fetch|spawn\\w*|__"
                "import__)\\("),
        bare);
    if (unknown && !(acts && reaches_out))
        return g_strdup_printf("a fragment: it does not define %.60s", unknown);
    if (!acts)
        return g_strdup("it only defines things");
    if (!reaches_out && !matches(PATTERN("\\b(?:import|require)\\b"), bare))
        return g_strdup("it imports nothing, and touches no file, process or network");
    return NULL;
}
