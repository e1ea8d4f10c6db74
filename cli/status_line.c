#include "cli/status_line.h"

#include <sys/ioctl.h>

#include "common/escape.h"
#include "sandbox/policy/policy.h"

#define ERASE_LINE "\r\033[K"

enum { QUIET_START_US = G_USEC_PER_SEC / 2 };

void status_line_show(struct run *run, const struct step *step)
{
    gint64 allowed_us = (gint64)(policy_limit(run->policy, "wall_time_s") * G_USEC_PER_SEC);
    gint64 elapsed_us = g_get_monotonic_time() - (run->deadline_us - allowed_us);
    struct winsize window;
    if (elapsed_us < QUIET_START_US || run->options->judge.quiet ||
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 ||
        g_strcmp0(getenv("TERM"), "dumb") == 0)
        return;

    g_autofree char *text = g_strdup_printf("%3.0f s  step %d of %u  %.200s  %.400s",
                                            (double)elapsed_us / G_USEC_PER_SEC, step->id,
                                            run->prepared.steps->len, step->source, step->command);
    g_autofree char *line = escape_for_terminal(text);
    // A line that wrapped could not be erased.
    char *end = line;
    for (int room = window.ws_col - 2; *end && room > 0; end = g_utf8_next_char(end))
        room -= g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
    fprintf(stderr, ERASE_LINE "%.*s", (int)(end - line), line);
    run->shows_status = true;
}

void status_line_clear(struct run *run)
{
    if (run->shows_status)
        fputs(ERASE_LINE, stderr);
    run->shows_status = false;
}
