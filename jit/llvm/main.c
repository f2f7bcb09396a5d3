/* hostwarp-compiler: the only program that links LLVM. See jit/cache/request.h.
 *
 * Once nobody waits for it, it works only for the cache: at the lowest priority, and only while the
 * cache's folder is still there. */
#include "base/io.h"
#include "base/thread.h"
#include "jit/cache/locate.h"
#include "jit/llvm/compile.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LOWEST_PRIORITY = 19,
    LOOK_EVERY_US = 100000,
    /* Unattended, it starts no compilation later than this. The next run hands over the rest. */
    UNATTENDED_SECONDS = 10,
    ORPHAN_SECONDS = 600, /* after which it gives up, in case LLVM is in an endless loop */
    WATCHER_STACK = 256 << 10,
};

static bool unattended;
static _Atomic bool is_for_cache = true; /* false only during a request that stores nothing */

static bool has_folder(void)
{
    struct stat status;
    return fstat(JIT_FOLDER_DESCRIPTOR, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_nlink > 0;
}

static void *watch(void *unused)
{
    (void)unused;
    struct pollfd program = {STDIN_FILENO, POLLRDHUP, 0};
    if (!unattended)
        poll(&program, 1, -1);
    setpriority(PRIO_PROCESS, (id_t)getpid(), LOWEST_PRIORITY);
    time_t deadline = time(NULL) + ORPHAN_SECONDS;
    while (has_folder() && (unattended || is_for_cache) && time(NULL) < deadline)
        usleep(LOOK_EVERY_US);
    _exit(EXIT_SUCCESS);
}

static void compile(const struct jit_request *request, const char *text, struct jit_object *object,
                    struct ptx_error *error)
{
    /* Another process may have compiled it since the program looked. */
    if (request->cache_limit && jit_cache_find_in(JIT_FOLDER_DESCRIPTOR, request->key, object))
        return;
    object->facts = request->facts;
    if (llvm_compile(request, text, object, error))
        jit_cache_store_in(JIT_FOLDER_DESCRIPTOR, request->cache_limit, request->key, object);
}

/* Returns whether to go on. */
static bool serve(void)
{
    struct jit_request request;
    struct jit_reply reply = {0};
    if (!io_read_all(STDIN_FILENO, &request, sizeof request) ||
        request.compiler_build != jit_own_build())
        return false;
    is_for_cache = request.cache_limit > 0;
    struct jit_object object = {0};
    char *text = calloc(request.text_size + 1, 1);
    bool is_whole = text && io_read_all(STDIN_FILENO, text, request.text_size);
    if (is_whole)
        compile(&request, text, &object, &reply.error);
    reply.size = object.bytes ? object.size : 0;
    bool goes_on =
        is_whole && (unattended || (io_write_all(STDOUT_FILENO, &reply, sizeof reply) &&
                                    io_write_all(STDOUT_FILENO, object.bytes, reply.size)));
    is_for_cache = true;
    free(object.bytes);
    free(text);
    return goes_on;
}

int main(int count, char **arguments)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    closefrom(JIT_FOLDER_DESCRIPTOR + 1);
    unattended = count > 1 && strcmp(arguments[1], JIT_UNATTENDED) == 0;
    if (isatty(STDIN_FILENO)) {
        (void)fputs("hostwarp starts this program by itself, to compile kernels.\n", stderr);
        return EXIT_FAILURE;
    }
    /* However many programs end at once, one compiler for each cache stays behind. */
    if (unattended && flock(JIT_FOLDER_DESCRIPTOR, LOCK_EX | LOCK_NB) != 0)
        return EXIT_SUCCESS;
    pthread_t watcher;
    thread_start_apart(&watcher, WATCHER_STACK, watch, NULL);
    time_t start = time(NULL);
    while (serve() && !(unattended && time(NULL) - start > UNATTENDED_SECONDS))
        continue;
    _exit(EXIT_SUCCESS);
}
