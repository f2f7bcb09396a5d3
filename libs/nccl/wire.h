/* Carries messages between processes through NNG: each process pulls from one inlet, and has an
 * outlet for each process that it pushes to. NNG keeps their bounds and their order.
 *
 * Gloo would not do. It needs a store that the ranks already share, where NCCL has only the bytes
 * of an id, and it takes whoever connects first for the peer.
 *
 * A function that returns a string returns NULL, or else why it failed. */
#ifndef HOSTWARP_LIBS_NCCL_WIRE_H
#define HOSTWARP_LIBS_NCCL_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WIRE_MESSAGE_LIMIT = 1 << 20 };

/* Loads NNG and opens the inlet, which does not listen yet. `take` gets each message, all on one
 * thread, and returns false to hang up on its sender. */
const char *wire_open(bool (*take)(const void *bytes, size_t size));
/* An address is "HOST:PORT", and port 0 stands for a free one. */
const char *wire_listen(const char *address, int *port);
/* For the child of a fork, which must open the wire again. */
void wire_forget(void);

struct outlet {
    uint32_t socket;
    void (*on_loss)(struct outlet *outlet); /* called on any thread when the connection ends */
};

/* These may block. Closing an outlet ends a send that waits for a lost connection. */
const char *wire_connect(struct outlet *outlet, const char *address);
const char *wire_send(const struct outlet *outlet, void *bytes, size_t size);
void wire_close(const struct outlet *outlet);

#endif
