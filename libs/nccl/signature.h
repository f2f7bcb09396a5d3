/* What the ranks' calls must agree on. */
#ifndef HOSTWARP_LIBS_NCCL_SIGNATURE_H
#define HOSTWARP_LIBS_NCCL_SIGNATURE_H

#include "libs/nccl/abi.h"

enum call_kind {
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_GATHER,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    SEND,
    RECEIVE,
    KIND_COUNT
};

/* How a buffer takes part: as `count` elements, or as a block of that many for each rank. */
enum side { UNUSED = 0, WHOLE = 1, IN_BLOCKS = 2, AT_ROOT = 4 };

extern const struct pattern {
    const char *name;
    unsigned source, target; /* enum side */
    bool reduces;
} patterns[KIND_COUNT];

/* What a kind does not use is 0. The root of a send or a receive is its peer. */
struct signature {
    uint64_t count;
    enum call_kind kind;
    enum data_type type;
    enum reduction reduction;
    int root;
};

static inline bool is_collective(const struct signature *signature)
{
    return signature->kind < SEND;
}

static inline bool takes_part(unsigned side, const struct signature *signature, int rank)
{
    return side != UNUSED && (!(side & AT_ROOT) || rank == signature->root);
}

/* NULL if the calls match, or else what differs. A send matches a receive. */
const char *signature_difference(const struct signature *one, const struct signature *other);

struct description {
    char text[112];
};
/* Such as "ncclReduce(8 x ncclFloat32, ncclSum, root 0)". */
struct description signature_describe(const struct signature *signature);

#endif
