#include "monitor/evidence/lines.h"

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include "common/io.h"
#include "common/scope.h"

enum { BUFFER_SIZE = 128 * 1024 };

static FILE *open_log(Evidence *evidence, const char *log)
{
    auto_fd fd = open_beneath(evidence->run_fd, log, O_RDONLY | O_NONBLOCK);
    bool is_missing = fd < 0 && errno == ENOENT;
    struct stat status;
    FILE *file =
        fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(fd, "r") : NULL;
    if (file)
        take_fd(&fd);
    else
        evidence_note_damage(evidence, log, is_missing ? "is missing" : "cannot be read");
    return file;
}

void evidence_each_line(Evidence *evidence, const char *log, line_reader *read_line, void *context)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    g_autoptr(FILE) file = open_log(evidence, log);
    if (!file)
        return;
    setvbuf(file, buffer, _IOFBF, BUFFER_SIZE);
    __fsetlocking(file, FSETLOCKING_BYCALLER);

    g_autofree char *line = NULL;
    size_t room = 0;
    size_t number = 1;
    bool is_sound = true;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0; number++) {
        bool is_whole = line[length - 1] == '\n';
        if (!read_line(line, (size_t)length - is_whole, context) && is_sound) {
            evidence_note_damage(evidence, log, "is %s at line %zu",
                                 is_whole ? "damaged" : "cut short", number);
            is_sound = false;
        }
    }
    if (!feof(file))
        evidence_note_damage(evidence, log, "cannot be read past line %zu", number);
}
