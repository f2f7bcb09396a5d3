/* Shared by the lowerings that call the routines of jit/routines/sync.h. */
#ifndef HOSTWARP_JIT_LOWER_OPS_SYNC_H
#define HOSTWARP_JIT_LOWER_OPS_SYNC_H

#include "jit/lower/builder.h"
#include "jit/routines/sync.h"
#include "jit/spec.h"

enum { SYNC_MAX_INPUTS = 13 };

/* A call that is being put together. Start it with sync_call_for. */
struct sync_call {
    union sync_mode mode;
    struct val in[SYNC_MAX_INPUTS];
    unsigned count;
    struct val lanes;
};

/* The instruction's first modifier that names an operation, or MOD_NONE. */
enum ptx_mod sync_operation(const struct ptx_insn *insn);
/* The same for one that adds, chooses or combines the bits of integers. */
enum lane_op sync_lane_op(const struct ptx_insn *insn);
struct sync_call sync_call_for(struct builder *b, const struct ptx_insn *insn);
void sync_add(struct sync_call *call, struct val value);
/* Adds an address, which is checked for an access of `bytes`. */
void sync_add_address(struct builder *b, struct sync_call *call, enum jit_access_kind kind,
                      enum ptx_space space, struct val address, unsigned bytes);
void sync_emit(struct builder *b, struct sync_call call, const char *routine, struct val *out,
               unsigned out_count);

/* warp.c: the integers x of `lanes`, combined by the instruction's operation. */
struct val warp_reduce(struct builder *b, const struct ptx_insn *insn, struct val lanes,
                       struct val x);
/* warp.c: in each lane, the sum of x in those of `lanes` that come before it. */
struct val warp_sum_before(struct builder *b, struct val lanes, struct val x);

#endif
