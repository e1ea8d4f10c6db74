#include "sandbox/skill/shell_syntax.h"

#include <string.h>

#include "sandbox/skill/text.h"

enum { LONGEST_DELIMITER = 80 };

struct scan {
    const char *text;
    char *contexts;
    size_t at, length;
    GString *open;   // the " and ( that are not closed yet
    char *delimiter; // of a here-document that starts on the next line
};

static void mark_until(struct scan *scan, size_t end, enum shell_context context)
{
    end = MIN(end, scan->length);
    memset(scan->contexts + scan->at, (int)context, end - scan->at);
    scan->at = end;
}

static size_t line_end(const struct scan *scan)
{
    return scan->at + strcspn(scan->text + scan->at, "\n");
}

static void skip_heredoc(struct scan *scan)
{
    g_autofree char *delimiter = g_steal_pointer(&scan->delimiter);
    for (bool is_last = false; !is_last && scan->at < scan->length;) {
        g_autofree char *line = g_strndup(scan->text + scan->at, line_end(scan) - scan->at);
        is_last = g_str_equal(g_strstrip(line), delimiter);
        mark_until(scan, line_end(scan) + !is_last, IN_HEREDOC);
    }
}

static void scan_in_quotes(struct scan *scan)
{
    const char *here = scan->text + scan->at;
    if (here[0] == '$' && here[1] == '(') {
        g_string_append_c(scan->open, '(');
        mark_until(scan, scan->at + 2, IN_CODE);
        return;
    }
    if (*here == '"')
        g_string_truncate(scan->open, scan->open->len - 1);
    mark_until(scan, scan->at + (*here == '\\' ? 2 : 1), IN_DOUBLE_QUOTES);
}

static void scan_code(struct scan *scan)
{
    const char *here = scan->text + scan->at;
    const char *closing = *here == '\'' ? strchr(here + 1, '\'') : NULL;
    if (closing) {
        mark_until(scan, (size_t)(closing - scan->text) + 1, IN_SINGLE_QUOTES);
    } else if (*here == '\\') {
        // A line that goes on is white space. Any other escape is as good as quoted.
        mark_until(scan, scan->at + 2, here[1] == '\n' ? IN_COMMENT : IN_SINGLE_QUOTES);
    } else if (*here == '#' && (scan->at == 0 || g_ascii_isspace(here[-1]))) {
        mark_until(scan, line_end(scan), IN_COMMENT);
    } else if (here[0] == '<' && here[1] == '<') {
        g_autofree char *ahead = g_strndup(here, LONGEST_DELIMITER);
        g_free(scan->delimiter);
        scan->delimiter = capture(PATTERN("\\A<<-? *[\"'\\\\]?([A-Za-z_][\\w-]*)"), ahead);
        mark_until(scan, scan->at + strspn(here, "<"), IN_CODE);
    } else {
        if (*here == '"' || *here == '(')
            g_string_append_c(scan->open, *here);
        else if (*here == ')' && scan->open->len > 0)
            g_string_truncate(scan->open, scan->open->len - 1);
        mark_until(scan, scan->at + 1, *here == '"' ? IN_DOUBLE_QUOTES : IN_CODE);
        if (*here == '\n' && scan->delimiter)
            skip_heredoc(scan);
    }
}

char *shell_contexts(const char *text)
{
    g_autoptr(GString) open = g_string_new(NULL);
    struct scan scan = {text, g_strdup(text), 0, strlen(text), open, NULL};
    while (scan.at < scan.length) {
        if (open->len > 0 && open->str[open->len - 1] == '"')
            scan_in_quotes(&scan);
        else
            scan_code(&scan);
    }
    g_free(scan.delimiter);
    return scan.contexts;
}

static bool is_in_word(char c, char context)
{
    return context == IN_CODE ? !strchr(" \t\n;&|()`<>", c)
                              : context == IN_SINGLE_QUOTES || context == IN_DOUBLE_QUOTES;
}

// Says what the character at HERE, between two words, means for the NEXT.
static void read_operator(const char *here, struct shell_word *next)
{
    if (*here == '<' || *here == '>')
        next->is_redirected = true;
    else if (strchr("\n;&|(`", *here) && !next->is_redirected)
        next->starts_command = true;
    if (*here == '\n')
        next->is_conditional &= here[1] == ' ' || here[1] == '\t';
    else if ((*here == '&' || *here == '|') && here[1] == *here)
        next->is_conditional = true;
}

GArray *shell_words(const char *text)
{
    g_autofree char *contexts = shell_contexts(text);
    GArray *words = g_array_new(FALSE, FALSE, sizeof(struct shell_word));
    struct shell_word next = {.starts_command = true};
    for (size_t at = 0; text[at];) {
        if (!is_in_word(text[at], contexts[at])) {
            if (contexts[at] == IN_CODE)
                read_operator(text + at, &next);
            at++;
            continue;
        }
        for (next.start = at; text[at] && is_in_word(text[at], contexts[at]);)
            at++;
        next.end = at;
        if (at - next.start >= 2 && strchr("\"'", text[next.start]) &&
            memchr(text + next.start + 1, text[next.start], at - next.start - 1) == text + at - 1)
            next.start++, next.end--;
        g_array_append_val(words, next);
        next.starts_command = next.is_redirected = false;
    }
    return words;
}

char *without_prompts(const char *text)
{
    const GRegex *prompt =
        PATTERN("\\A[ \\t]*(?:[\\w.-]+@[\\w.-]+:\\S{0,80})?(?:\\$|%|\xe2\x9d\xaf) (.*)");
    g_autofree char *contexts = shell_contexts(text);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) commands = g_string_new(NULL);
    bool goes_on = false;
    size_t at = 0;
    for (char **line = lines; *line; at += strlen(*line++) + 1) {
        bool is_heredoc = **line && contexts[at] == IN_HEREDOC;
        g_autofree char *command = is_heredoc ? NULL : capture(prompt, *line);
        // A session starts with its prompt. A command before that would be lost as output.
        if (!command && commands->len == 0 && !matches(PATTERN("\\A\\s*(?:#|\\z)"), *line))
            return g_strdup(text);
        if (command || goes_on || is_heredoc)
            g_string_append_printf(commands, "%s\n",
                                   command ? command
                                           : *line + (g_str_has_prefix(*line, "> ") ? 2 : 0));
        goes_on = (command || goes_on) && matches(PATTERN("(?:\\\\|\\||&&)\\z"), *line);
    }
    return g_strdup(commands->len ? commands->str : text);
}
