/* The rules that give a value its lane shape. See struct ssa_shape. */
#ifndef HOSTWARP_JIT_SSA_SHAPES_H
#define HOSTWARP_JIT_SSA_SHAPES_H

#include "jit/ssa/ssa.h"

/* The shape of the instruction's results, given those of its sources. Not for phis.
 *
 * A regular result promises that running the instruction on its sources' bases, at the result's
 * run length, gives the result's bases. A needless `varying` costs speed and a wrong `regular`
 * gives wrong results, so doubt means varying. */
struct ssa_shape ssa_shape_of(const struct ssa_func *func, const struct ssa_insn *insn);
/* The shape of a value that is one or the other, the same one in all lanes. */
struct ssa_shape ssa_shape_either(struct ssa_shape x, struct ssa_shape y);
/* The shape of a value that may have come by a different way in each lane. */
struct ssa_shape ssa_shape_blurred(struct ssa_shape x);
/* How many low bits are zero in every lane. */
unsigned ssa_lane_zeros(struct ssa_shape x);
/* Whether widening a regular value to more bits may break its shape. */
bool ssa_may_wrap(struct ssa_shape x);

/* patterns.c: a constant or a regular value has a pattern too. Returns false if there is none. */
bool ssa_pattern_of(const struct ssa_value *value, struct ssa_pattern *pattern);

/* Whether an instruction with a pattern reads a source as a number, and not modulo a power of two:
 * it widens it, or shifts it right. */
static inline bool ssa_depends_on_order(const struct ssa_insn *insn, uint32_t source)
{
    if (ssa_is_op(insn, OP_SHL) || ssa_is_op(insn, OP_SHR))
        return source == 0 && ssa_is_op(insn, OP_SHR);
    return ssa_bits(insn->src[source].value) < ssa_bits(insn->dst[0]);
}

static inline unsigned ssa_base_count(struct ssa_shape x)
{
    return x.kind == SSA_REGULAR && !x.repeats ? JIT_LANES / x.run : 1;
}

#endif
