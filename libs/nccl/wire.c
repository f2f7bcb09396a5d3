#include "libs/nccl/wire.h"

#include "base/thread.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <nng/nng.h>
#include <nng/protocol/pipeline0/pull.h>
#include <nng/protocol/pipeline0/push.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SONAME "libnng.so.1"
/* clang-format off */
#define FUNCTIONS(X)                                                                            \
    X(close) X(dial) X(listen) X(listener_get_int) X(msg_body) X(msg_free) X(msg_get_pipe)      \
    X(msg_len) X(pipe_close) X(pipe_notify) X(pull0_open) X(push0_open) X(recvmsg) X(send)      \
    X(socket_set_ms) X(socket_set_size) X(strerror)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__(&nng_##name) name;
    FUNCTIONS(MEMBER)
} nng;

static nng_socket inlet;
static bool is_open;
static bool (*taker)(const void *bytes, size_t size);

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

static bool load(void)
{
    static const void *first_copy;
    void *library = first_copy ? open_fresh_copy(first_copy) : dlopen(SONAME, RTLD_NOW);
    bool is_whole = library;
#define FIND(name) \
    is_whole = is_whole && (nng.name = (__typeof__(nng.name))dlsym(library, "nng_" #name));
    FUNCTIONS(FIND)
    dlerror(); /* the program must not find an error of ours there */
    if (is_whole && !first_copy)
        first_copy = (const void *)nng.close;
    return is_whole;
}

static const char *explain(int error)
{
    return error ? nng.strerror(error) : NULL;
}

static void *receive(void *unused)
{
    for (;;) {
        nng_msg *message = NULL;
        int error = nng.recvmsg(inlet, &message, 0);
        if (error == NNG_ECLOSED)
            return unused;
        if (error)
            continue;
        if (!taker(nng.msg_body(message), nng.msg_len(message)))
            nng.pipe_close(nng.msg_get_pipe(message));
        nng.msg_free(message);
    }
}

const char *wire_open(bool (*take)(const void *bytes, size_t size))
{
    if (is_open)
        return NULL;
    if (!load())
        return SONAME " cannot be loaded; install libnng1";
    /* NNG starts its threads here, and they must take none of the program's signals. */
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int error = nng.pull0_open(&inlet);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error || (error = nng.socket_set_size(inlet, NNG_OPT_RECVMAXSZ, WIRE_MESSAGE_LIMIT)))
        return explain(error);
    taker = take;
    is_open = thread_start_detached(receive, NULL);
    return is_open ? NULL : "a thread cannot be started";
}

void wire_forget(void)
{
    is_open = false;
}

struct url {
    char text[NNG_MAXADDRLEN];
};

static struct url url_of(const char *address)
{
    struct url url;
    snprintf(url.text, sizeof url.text, "tcp://%s", address);
    return url;
}

const char *wire_listen(const char *address, int *port)
{
    nng_listener listener;
    struct url url = url_of(address);
    return explain(nng.listen(inlet, url.text, &listener, 0)
                       ?: nng.listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, port));
}

static void tell_of_loss(nng_pipe pipe, nng_pipe_ev event, void *data)
{
    (void)pipe, (void)event;
    struct outlet *outlet = data;
    outlet->on_loss(outlet);
}

const char *wire_connect(struct outlet *outlet, const char *address)
{
    enum { DAY = 86400 * 1000 };
    nng_socket socket;
    struct url url = url_of(address);
    int error = nng.push0_open(&socket);
    if (error)
        return explain(error);
    outlet->socket = socket.id;
    /* Whoever has the port after the peer is a stranger, so NNG must not dial again. */
    error = nng.socket_set_ms(socket, NNG_OPT_RECONNMINT, DAY);
    error = error ?: nng.pipe_notify(socket, NNG_PIPE_EV_REM_POST, tell_of_loss, outlet);
    error = error ?: nng.dial(socket, url.text, NULL, 0);
    if (error)
        nng.close(socket);
    return explain(error);
}

const char *wire_send(const struct outlet *outlet, void *bytes, size_t size)
{
    return explain(nng.send((nng_socket){outlet->socket}, bytes, size, 0));
}

void wire_close(const struct outlet *outlet)
{
    nng.close((nng_socket){outlet->socket});
}
