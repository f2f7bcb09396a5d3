#include "cli/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

bool child_read_lines(char *const *arguments, char *const *environment, struct words *lines)
{
    int ends[2];
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool started =
        posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environment ?: environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *answer = must_have(fdopen(ends[0], "r"));
    char *text = NULL;
    size_t size = 0;
    if (getdelim(&text, &size, '\0', answer) > 0)
        words_add_split(lines, text, "\n");
    free(text);
    (void)fclose(answer);
    int status = -1;
    return started && waitpid(child, &status, 0) == child && status == 0;
}
