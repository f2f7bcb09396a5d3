/* A process that has called exec always signals its parent when it ends. So the compiler is a
 * grandchild, and the child between, which ends at once, is made to send no signal. Both borrow the
 * caller's memory, as with vfork, and so make only system calls. */
#include "jit/cache/spawn.h"

#include "base/debug.h"
#include "jit/cache/locate.h"
#include "jit/cache/request.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 16 << 10, DESCRIPTORS = JIT_SPAWN_DESCRIPTORS };

/* The sanitizers take a call of `clone` for a fork. */
extern __typeof__(clone) __clone;

struct spawning {
    char *const *arguments;
    const int *descriptors;
    int failure; /* an errno value */
    _Alignas(16) char stacks[2][STACK_BYTES];
};

/* Its own libraries may need this variable. It must not get the program's LD_PRELOAD. */
static char *environment[2];
static char cache_folder[PATH_MAX]; /* "" if nothing is to be stored */

static void read_environment(void)
{
    const char *path = getenv("LD_LIBRARY_PATH");
    if (path && asprintf(environment, "LD_LIBRARY_PATH=%s", path) < 0)
        environment[0] = NULL;
    if (jit_cache_limit() > 0)
        jit_cache_find_folder(cache_folder);
}

void jit_spawn_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

static int become_program(void *argument)
{
    struct spawning *s = argument;
    long copies[DESCRIPTORS];
    long nothing = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC);
    for (int i = 0; i < DESCRIPTORS; i++)
        copies[i] = syscall(SYS_fcntl, s->descriptors[i] < 0 ? nothing : s->descriptors[i],
                            F_DUPFD_CLOEXEC, DESCRIPTORS);
    for (int i = 0; i < DESCRIPTORS; i++)
        if (syscall(SYS_dup3, copies[i], i, 0) < 0)
            syscall(SYS_close, i);
    /* Otherwise the Ctrl-C that an interactive program survives would end its compiler. */
    syscall(SYS_setpgid, 0, 0);
    syscall(SYS_execve, s->arguments[0], s->arguments, environment);
    s->failure = errno;
    return EXIT_FAILURE;
}

static int start_grandchild(void *argument)
{
    struct spawning *s = argument;
    if (__clone(become_program, s->stacks[1] + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, s) <
        0)
        s->failure = errno;
    return EXIT_SUCCESS;
}

int jit_spawn(char *const *arguments, const int descriptors[JIT_SPAWN_DESCRIPTORS])
{
    struct spawning s = {.arguments = arguments, .descriptors = descriptors};
    /* No handler of the program's may run in a process that borrows its memory. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, _NSIG / 8);
    pid_t child = __clone(start_grandchild, s.stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK, &s);
    /* An emulator of x86 knows only the forms of `clone` that the C library uses. */
    if (child < 0 && errno == EINVAL)
        child = __clone(start_grandchild, s.stacks[0] + STACK_BYTES,
                        CLONE_VM | CLONE_VFORK | SIGCHLD, &s);
    if (child < 0)
        s.failure = errno;
    else
        syscall(SYS_wait4, child, NULL, __WALL, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, _NSIG / 8);
    return s.failure;
}

/* The compiler's messages and dumps are wanted only where the program waits for it. */
static bool shares_standard_error(void)
{
    return debug_flags() & (1U << DEBUG_COMPILE | 1U << DEBUG_LLVM | 1U << DEBUG_ASM);
}

bool jit_spawn_compiler(int channel, bool unattended, struct ptx_error *error)
{
    const char *path = jit_compiler_path(error);
    if (!path)
        return false;
    int folder = *cache_folder ? jit_cache_open_path(cache_folder, true) : -1;
    if (unattended && folder < 0)
        return true;
    int descriptors[DESCRIPTORS] = {
        channel, channel,
        shares_standard_error() ? STDERR_FILENO : -1, [JIT_FOLDER_DESCRIPTOR] = folder};
    int failure =
        jit_spawn((char *[]){(char *)path, unattended ? JIT_UNATTENDED : NULL, NULL}, descriptors);
    if (folder >= 0)
        close(folder);
    return !failure || ptx_error_set(error, PTX_UNSUPPORTED, "cannot start %.400s: %s", path,
                                     strerror(failure));
}
