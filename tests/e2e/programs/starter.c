/* `starter FUNCTION PROGRAM` starts the program through that function of the C library, with an
 * LD_PRELOAD of its own. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRY(function, ...)                 \
    if (strcmp(argv[1], #function) == 0) { \
        function(__VA_ARGS__);             \
    }

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char *path = argv[2], **arguments = argv + 2;
    pid_t child = 0;
    int status = 1;
    setenv("LD_PRELOAD", "libm.so.6", 1);
    TRY(execl, path, path, "unused", NULL)
    TRY(execle, path, path, "unused", NULL, environ)
    TRY(execlp, path, path, NULL)
    TRY(execv, path, arguments)
    TRY(execve, path, arguments, environ)
    TRY(execvp, path, arguments)
    TRY(execvpe, path, arguments, environ)
    TRY(fexecve, open(path, O_RDONLY), arguments, environ)
    TRY(posix_spawn, &child, path, NULL, NULL, arguments, environ)
    TRY(posix_spawnp, &child, path, NULL, NULL, arguments, environ)
    wait(&status);
    return status != 0;
}
