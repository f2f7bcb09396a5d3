#include "libs/nccl/nng.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SONAME "libnng.so.1"

struct nng_functions nng;

/* NNG aborts in the child of a process that has used it, yet programs make an id and then fork
 * their ranks. So a child loads the file a second time. The descriptor stays open, since the loader
 * would take a later copy with the same number for this one. */
static void *open_fresh_copy(const void *function)
{
    Dl_info loaded;
    int file = dladdr(function, &loaded) ? open(loaded.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    int copy = memfd_create(SONAME, MFD_CLOEXEC);
    while (sendfile(copy, file, NULL, INT_MAX) > 0)
        continue;
    close(file);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return dlopen(path, RTLD_NOW);
}

/* NNG starts its threads when it is first used, and they must take none of the program's signals.
 */
static bool start(void)
{
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    nng_stream_dialer *dialer = NULL;
    bool has_started = nng.stream_dialer_alloc(&dialer, "tcp://127.0.0.1:1") == 0;
    if (has_started)
        nng.stream_dialer_free(dialer);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return has_started;
}

bool nng_load(void)
{
    static const void *first_copy;
    void *library = first_copy ? open_fresh_copy(first_copy) : dlopen(SONAME, RTLD_NOW);
    bool is_whole = library;
#define FIND(name) \
    is_whole = is_whole && (nng.name = (__typeof__(nng.name))dlsym(library, "nng_" #name));
    NNG_FUNCTIONS(FIND)
    dlerror(); /* the program must not find an error of ours there */
    if (is_whole && !first_copy)
        first_copy = (const void *)nng.strerror;
    return is_whole && start();
}
