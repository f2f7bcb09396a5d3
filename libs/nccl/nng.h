/* NNG, which is opened at first use and not linked, so that programs run without it. */
#ifndef HOSTWARP_LIBS_NCCL_NNG_H
#define HOSTWARP_LIBS_NCCL_NNG_H

#include <nng/nng.h>

/* clang-format off */
#define NNG_FUNCTIONS(X)                                                                         \
    X(aio_alloc) X(aio_count) X(aio_free) X(aio_get_output) X(aio_result) X(aio_set_iov)         \
    X(aio_set_timeout) X(aio_wait) X(strerror)                                \
    X(stream_free) X(stream_recv) X(stream_send)                                                 \
    X(stream_dialer_alloc) X(stream_dialer_dial) X(stream_dialer_free) X(stream_dialer_set_bool) \
    X(stream_listener_accept) X(stream_listener_alloc) X(stream_listener_free)                   \
    X(stream_listener_get_int) X(stream_listener_listen)
/* clang-format on */

extern struct nng_functions {
#define MEMBER(name) __typeof__(&nng_##name) name;
    NNG_FUNCTIONS(MEMBER)
#undef MEMBER
} nng;

/* Call it until it succeeds, and then again only in the child of a fork. */
bool nng_load(void);

#endif
