#include "common/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/escape.h"

// A message that quotes a huge name keeps its end, which is where the cause stands.
static void set_message(struct error *err, const char *text)
{
    size_t length = strlen(text);
    int half = (int)sizeof err->message / 2 - 4;
    if (length < sizeof err->message)
        g_strlcpy(err->message, text, sizeof err->message);
    else
        g_snprintf(err->message, sizeof err->message, "%.*s...%s", half, text,
                   text + length - half);
}

void error_set(struct error *err, int code, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    if (code != 0)
        g_string_append_printf(text, ": %s", strerror(code));

    set_message(err, text->str);
    err->code = code;
    err->remedy[0] = '\0';
    if (code == ENOSPC || code == EDQUOT)
        error_set_remedy(err, "free some space, or choose another disk with --out");
}

void error_set_remedy(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(err->remedy, sizeof err->remedy, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *err, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    g_string_append_printf(text, ": %s", err->message);
    set_message(err, text->str);
}

int error_print(const struct error *err)
{
    g_autofree char *line =
        g_strconcat(err->message, err->remedy[0] ? "; " : "", err->remedy, NULL);
    g_autofree char *safe = escape_for_terminal(line);
    fprintf(stderr, "skillrun: %s\n", safe);
    return EXIT_TROUBLE;
}
