// write_storm COUNT: that many writes of 16 bytes to the file "written".
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    int fd = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        if (write(fd, "sixteen letters\n", 16) != 16)
            return 1;
    return 0;
}
