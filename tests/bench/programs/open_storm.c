// open_storm PROCESSES COUNT: each process opens and closes the file "opened" COUNT times.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_repeatedly(long count)
{
    while (count-- > 0)
        if (close(open("opened", O_RDONLY)) != 0)
            return 1;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pid_t pid = fork();
        if (pid <= 0)
            return pid < 0 || open_repeatedly(strtol(argv[2], NULL, 10));
    }
    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures |= status;
    return failures != 0;
}
