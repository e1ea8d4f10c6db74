#include "common/embedded.h"

#include <string.h>
#include <sys/mman.h>

#include "common/io.h"
#include "common/scope.h"

const struct embedded_file *embedded_find(const char *path)
{
    const struct embedded_file *file = embedded_next(path, NULL);
    return file && strcmp(file->path, path) == 0 ? file : NULL;
}

const struct embedded_file *embedded_next(const char *prefix, const struct embedded_file *previous)
{
    for (const struct embedded_file *file = previous ? previous + 1 : embedded_files; file->path;
         file++)
        if (g_str_has_prefix(file->path, prefix))
            return file;
    return NULL;
}

int embedded_program(const char *name)
{
    g_autofree char *path = g_strconcat("programs/", name, NULL);
    const struct embedded_file *program = embedded_find(path);
    auto_fd fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0 || !write_all(fd, program->data, program->size))
        return -1;
    return take_fd(&fd);
}
