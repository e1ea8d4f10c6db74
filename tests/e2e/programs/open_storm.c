// open_storm PROCESSES OPENS: opens /dev/null that many times in all. Linked statically, it causes
// no other events than an exec, and a fork and an exit for each process.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    long processes = strtol(arguments[1], NULL, 10);
    long opens = strtol(arguments[2], NULL, 10);
    for (long i = 0; i < processes; i++) {
        if (fork() != 0)
            continue;
        for (long done = 0; done < opens / processes; done++)
            close(open("/dev/null", O_RDONLY));
        return 0;
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
