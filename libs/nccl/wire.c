/* A message is its size in 8 bytes, and then that many. */
#include "libs/nccl/wire.h"

#include "base/thread.h"
#include "libs/nccl/nng.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Until its first message has been taken, a caller is a stranger. Strangers get little time, and
 * only so many are served at once. */
enum { STRANGER_SECONDS = 30, STRANGER_LIMIT = 128, PAUSE_MICROSECONDS = 1000 };

static bool (*taker)(void *block, size_t size);
static size_t taker_headroom;
static atomic_int strangers;

const char *wire_open(bool (*take)(void *block, size_t size), size_t headroom)
{
    if (!taker && !nng_load())
        return "NNG cannot be loaded; install libnng1";
    taker = take;
    taker_headroom = headroom;
    return NULL;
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

static int result_of(nng_aio *aio)
{
    nng.aio_wait(aio);
    return nng.aio_result(aio);
}

static time_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec;
}

/* ---- Forks ---- */

/* NNG passes every address to getaddrinfo, which holds a lock of the C library for a moment. A
 * child that is forked just then could never listen or dial. So a fork waits for the lookups that
 * have begun, though not for long: one that lasts is past that lock, and waits for the network. */
enum { LOOKUP_SECONDS = 2 };
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;
static atomic_int lookups;

static void begin_lookup(void)
{
    pthread_mutex_lock(&forking);
    lookups++;
    pthread_mutex_unlock(&forking);
}

static void end_lookup(void)
{
    lookups--;
}

void wire_before_fork(void)
{
    pthread_mutex_lock(&forking);
    for (time_t deadline = now() + LOOKUP_SECONDS; lookups && now() < deadline;)
        usleep(PAUSE_MICROSECONDS);
}

void wire_after_fork(void)
{
    pthread_mutex_unlock(&forking);
}

void wire_forget(void)
{
    taker = NULL;
    strangers = 0;
    lookups = 0;
    wire_after_fork();
}

/* ---- Both directions ---- */

/* Sends or receives all of the parts, by the deadline unless that is 0. */
static bool transfer(void (*start)(nng_stream *, nng_aio *), nng_stream *stream, nng_aio *aio,
                     nng_iov *parts, unsigned count, time_t deadline)
{
    while (count) {
        time_t left = deadline ? deadline - now() : 1;
        if (left <= 0 || nng.aio_set_iov(aio, count, parts))
            return false;
        nng.aio_set_timeout(aio, deadline ? (nng_duration)left * 1000 : NNG_DURATION_INFINITE);
        start(stream, aio);
        if (result_of(aio))
            return false;
        size_t done = nng.aio_count(aio);
        for (; count && done >= parts->iov_len; count--)
            done -= parts++->iov_len;
        if (count)
            *parts = (nng_iov){(char *)parts->iov_buf + done, parts->iov_len - done};
    }
    return true;
}

/* ---- Receiving ---- */

static bool receive_one(nng_stream *stream, nng_aio *aio, time_t deadline)
{
    uint64_t size = 0;
    if (!transfer(nng.stream_recv, stream, aio, &(nng_iov){&size, sizeof size}, 1, deadline) ||
        !size || size > WIRE_MESSAGE_LIMIT)
        return false;
    char *block = malloc(taker_headroom + size);
    if (block && transfer(nng.stream_recv, stream, aio, &(nng_iov){block + taker_headroom, size}, 1,
                          deadline))
        return taker(block, size);
    free(block);
    return false;
}

static void *receive_all(void *stream)
{
    nng_aio *aio = NULL;
    bool goes_on =
        !nng.aio_alloc(&aio, NULL, NULL) && receive_one(stream, aio, now() + STRANGER_SECONDS);
    strangers--;
    while (goes_on)
        goes_on = receive_one(stream, aio, 0);
    if (aio)
        nng.aio_free(aio);
    nng.stream_free(stream);
    return NULL;
}

static void *accept_all(void *listener)
{
    nng_aio *aio = NULL;
    while (nng.aio_alloc(&aio, NULL, NULL))
        sleep(1);
    for (;;) {
        while (strangers >= STRANGER_LIMIT)
            usleep(PAUSE_MICROSECONDS);
        nng.stream_listener_accept(listener, aio);
        if (result_of(aio)) {
            usleep(PAUSE_MICROSECONDS);
            continue;
        }
        strangers++;
        if (!thread_start_detached(receive_all, nng.aio_get_output(aio, 0))) {
            strangers--;
            nng.stream_free(nng.aio_get_output(aio, 0));
        }
    }
    return NULL;
}

const char *wire_listen(const char *address, int *port)
{
    nng_stream_listener *listener = NULL;
    struct url url = url_of(address);
    begin_lookup();
    int error = nng.stream_listener_alloc(&listener, url.text);
    end_lookup();
    if (error)
        return nng.strerror(error);
    error = nng.stream_listener_listen(listener);
    error = error ?: nng.stream_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, port);
    if (!error && thread_start_detached(accept_all, listener))
        return NULL;
    nng.stream_listener_free(listener);
    return nng.strerror(error ?: NNG_ENOMEM);
}

/* ---- Sending ---- */

static void tell_of_loss(void *data)
{
    struct outlet *outlet = data;
    outlet->on_loss(outlet);
}

static int dial(struct outlet *outlet, nng_stream_dialer *dialer)
{
    int error = nng.stream_dialer_set_bool(dialer, NNG_OPT_TCP_NODELAY, true);
    if (error || (error = nng.aio_alloc(&outlet->sending, NULL, NULL)))
        return error;
    begin_lookup();
    nng.stream_dialer_dial(dialer, outlet->sending);
    error = result_of(outlet->sending);
    end_lookup();
    if (error)
        return error;
    outlet->stream = nng.aio_get_output(outlet->sending, 0);
    /* Nothing comes back on an outlet, so this ends when the connection does. */
    error = nng.aio_alloc(&outlet->watching, tell_of_loss, outlet);
    if (error || (error = nng.aio_set_iov(outlet->watching, 1, &(nng_iov){&outlet->unexpected, 1})))
        return error;
    nng.stream_recv(outlet->stream, outlet->watching);
    return 0;
}

const char *wire_connect(struct outlet *outlet, const char *address)
{
    struct url url = url_of(address);
    int error = nng.stream_dialer_alloc(&outlet->dialer, url.text);
    if (!error && !(error = dial(outlet, outlet->dialer)))
        return NULL;
    wire_close(outlet);
    return nng.strerror(error);
}

bool wire_send(const struct outlet *outlet, void *bytes, size_t size)
{
    nng_iov parts[] = {{&(uint64_t){size}, sizeof(uint64_t)}, {bytes, size}};
    return transfer(nng.stream_send, outlet->stream, outlet->sending, parts, 2, 0);
}

void wire_close(struct outlet *outlet)
{
    if (outlet->watching)
        nng.aio_free(outlet->watching);
    if (outlet->sending)
        nng.aio_free(outlet->sending);
    if (outlet->stream)
        nng.stream_free(outlet->stream);
    if (outlet->dialer)
        nng.stream_dialer_free(outlet->dialer);
    *outlet = (struct outlet){.on_loss = outlet->on_loss};
}
