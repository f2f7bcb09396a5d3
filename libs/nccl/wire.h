/* Carries messages between processes, in order, over NNG's streams. Each goes one way: a process
 * has an outlet to each that it sends to.
 *
 * Gloo would not do. It needs a store that the ranks already share, where NCCL has only the bytes
 * of an id, and it takes whoever connects first for the peer. Nor would NNG's own protocols: in 1.5
 * their listener goes deaf for good if a stranger resets a connection before the greeting.
 *
 * A function that returns a string returns NULL, or else why it failed. */
#ifndef HOSTWARP_LIBS_NCCL_WIRE_H
#define HOSTWARP_LIBS_NCCL_WIRE_H

#include <stdbool.h>
#include <stddef.h>

enum { WIRE_MESSAGE_LIMIT = 1 << 20 };

/* Loads NNG. `take` will get each message, on any thread, in a block that it must free and after
 * `headroom` spare bytes. It returns false to hang up on the sender. */
const char *wire_open(bool (*take)(void *block, size_t size), size_t headroom);
/* An address is "HOST:PORT", and port 0 stands for a free one. */
const char *wire_listen(const char *address, int *port);
/* The handlers of a fork: before it, in the parent, and in the child, which must open the wire
 * again. */
void wire_before_fork(void);
void wire_after_fork(void);
void wire_forget(void);

struct outlet {
    void (*on_loss)(struct outlet *outlet); /* called on any thread when the connection ends */
    struct nng_stream_dialer *dialer;
    struct nng_stream *stream;
    struct nng_aio *sending, *watching;
    char unexpected;
};

/* These may block, and one thread makes all of an outlet's calls. */
const char *wire_connect(struct outlet *outlet, const char *address);
bool wire_send(const struct outlet *outlet, void *bytes, size_t size);
void wire_close(struct outlet *outlet);

#endif
