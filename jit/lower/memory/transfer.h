/* Chooses how a warp's items move between memory and their vectors. */
#ifndef HOSTWARP_JIT_LOWER_MEMORY_TRANSFER_H
#define HOSTWARP_JIT_LOWER_MEMORY_TRANSFER_H

#include "jit/lower/memory/address.h"

struct transfer {
    enum jit_access_kind kind;
    struct address address;
    const struct runs *runs; /* or NULL */
    enum ptx_type type;      /* of an item: 8 to 64 bits */
    unsigned items;          /* for each lane */
    unsigned alignment;      /* all of a lane's bytes, unless it joins fields */
    struct val lanes;
    bool hooked;  /* `lanes` is the hook's answer, and may be empty */
    bool ordered; /* another thread may be watching, so a lane's items move as one */
};

/* Stores `items`, or sets them to the vectors that it loads, whose idle lanes hold anything. */
void emit_transfer(struct emitter *e, const struct transfer *t, struct val *items);
/* The same for scalars, once for the warp. */
void emit_single_transfer(struct emitter *e, const struct transfer *t, struct val address,
                          struct val *items);

typedef void transfer_way(struct emitter *e, const struct transfer *t, struct val *items);
/* pattern.c: does as emit_transfer, or returns false. `general` serves when a test fails. */
bool emit_by_pattern(struct emitter *e, const struct transfer *t, transfer_way *general,
                     struct val *items);

#endif
