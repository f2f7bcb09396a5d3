/* Wraps the functions that start a program, so that its environment passes through inherit.h. The
 * C library calls none of them from another, so each needs a wrapper. */
#include "runtime/entry/inherit.h"
#include "runtime/entry/next.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <unistd.h>

DEFINE_NEXT(execve)
DEFINE_NEXT(execvpe)
DEFINE_NEXT(fexecve)
DEFINE_NEXT(posix_spawn)
DEFINE_NEXT(posix_spawnp)

struct exec {
    __typeof__(execve) *function; /* or NULL for `descriptor` */
    const char *path;
    int descriptor;
    char *const *arguments;
};

static int start_exec(const void *request, char *const *environment)
{
    const struct exec *exec = request;
    return exec->function ? exec->function(exec->path, exec->arguments, environment)
                          : next_fexecve()(exec->descriptor, exec->arguments, environment);
}

static int exec_path(__typeof__(execve) *function, const char *path, char *const *arguments,
                     char *const *environment)
{
    return inherit_and_start(start_exec, &(struct exec){function, path, -1, arguments},
                             environment);
}

WRAPPER int execve(const char *path, char *const argv[], char *const envp[])
{
    return exec_path(next_execve(), path, argv, envp);
}

WRAPPER int execv(const char *path, char *const argv[])
{
    return exec_path(next_execve(), path, argv, environ);
}

WRAPPER int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return exec_path(next_execvpe(), file, argv, envp);
}

WRAPPER int execvp(const char *file, char *const argv[])
{
    return exec_path(next_execvpe(), file, argv, environ);
}

WRAPPER int fexecve(int fd, char *const argv[], char *const envp[])
{
    return inherit_and_start(start_exec, &(struct exec){.descriptor = fd, .arguments = argv}, envp);
}

/* ---- Arguments in a list ---- */

static int exec_list(__typeof__(execve) *function, const char *path, const char *first,
                     va_list *rest, bool has_environment)
{
    va_list counted;
    va_copy(counted, *rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(*rest, char *);
    return exec_path(function, path, arguments, has_environment ? va_arg(*rest, char **) : environ);
}

#define DEFINE_LIST_WRAPPER(name, path, function, has_environment)                    \
    WRAPPER int name(const char *path, const char *arg, ...)                          \
    {                                                                                 \
        va_list rest;                                                                 \
        va_start(rest, arg);                                                          \
        int result = exec_list(next_##function(), path, arg, &rest, has_environment); \
        va_end(rest);                                                                 \
        return result;                                                                \
    }
DEFINE_LIST_WRAPPER(execl, path, execve, false)
DEFINE_LIST_WRAPPER(execle, path, execve, true)
DEFINE_LIST_WRAPPER(execlp, file, execvpe, false)

/* ---- Spawning ---- */

struct spawn {
    __typeof__(posix_spawn) *function;
    pid_t *child;
    const char *path;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *arguments;
};

static int start_spawn(const void *request, char *const *environment)
{
    const struct spawn *spawn = request;
    return spawn->function(spawn->child, spawn->path, spawn->actions, spawn->attributes,
                           spawn->arguments, environment);
}

#define DEFINE_SPAWN_WRAPPER(name, path)                                                      \
    WRAPPER int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                     const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])  \
    {                                                                                         \
        struct spawn spawn = {next_##name(), pid, path, actions, attrp, argv};                \
        return inherit_and_start(start_spawn, &spawn, envp);                                  \
    }
DEFINE_SPAWN_WRAPPER(posix_spawn, path)
DEFINE_SPAWN_WRAPPER(posix_spawnp, file)
