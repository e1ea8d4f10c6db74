// Just enough of the shell's syntax to know where a placeholder or a path stands. The shell itself
// does the parsing that counts, so a mistake here can only leave a word as the skill wrote it.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum shell_context {
    IN_CODE = 'p',
    IN_SINGLE_QUOTES = 's',
    IN_DOUBLE_QUOTES = 'd',
    IN_COMMENT = 'c',
    IN_HEREDOC = 'h',
};

// A string as long as TEXT, with the context of each byte.
char *shell_contexts(const char *text);

struct shell_word {
    size_t start, end;   // without the quotes, if one pair holds all of it
    bool starts_command; // the first word of a simple command
    bool is_redirected;  // follows < or >
    bool is_conditional; // its command follows && or ||
};

// Of struct shell_word.
GArray *shell_words(const char *text);

// The commands of a terminal session: the lines after a "$ " prompt. TEXT itself if it has none.
char *without_prompts(const char *text);
