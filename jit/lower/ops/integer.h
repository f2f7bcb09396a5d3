/* Integer building blocks that several families of lowerings share. */
#ifndef HOSTWARP_JIT_LOWER_OPS_INTEGER_H
#define HOSTWARP_JIT_LOWER_OPS_INTEGER_H

#include "jit/lower/builder.h"

static inline unsigned width_of(struct val x)
{
    return ptx_type_bits(x.type);
}

static inline struct val as_unsigned(struct builder *b, struct val x)
{
    return bld_as(b, ptx_int_type(width_of(x), false), x);
}

/* The instruction's modifier from `first` to `last`, in the order of ptx/mods.def, or MOD_NONE. */
static inline enum ptx_mod modifier_among(const struct ptx_insn *insn, enum ptx_mod first,
                                          enum ptx_mod last)
{
    for (unsigned i = 0; i < PTX_MAX_MODS; i++)
        if (insn->mods[i] >= first && insn->mods[i] <= last)
            return insn->mods[i];
    return MOD_NONE;
}

/* ---- integer.c ---- */

struct val int_abs(struct builder *b, struct val x);
/* The upper half of the product. */
struct val int_mul_hi(struct builder *b, struct val x, struct val y);
/* x, limited to what an integer of `bits` bits can hold. It keeps its type. */
struct val int_clamp(struct builder *b, struct val x, unsigned bits, bool is_signed);

/* ---- bits.c ---- */

/* Bits `start` to `start + length - 1` of x, extended as its type says. */
struct val int_field(struct builder *b, struct val x, unsigned start, unsigned length);
struct val int_leading_zeros(struct builder *b, struct val x);

/* ---- pairs.c ---- */

/* The type of each number in a type: f16 for f16x2, and for f16. */
enum ptx_type pair_part_type(enum ptx_type type);
struct val pair_part(struct builder *b, struct val pair, unsigned index);
struct val pair_join(struct builder *b, enum ptx_type type, struct val low, struct val high);

/* Lowers an instruction whose operands all hold one number or all hold two, by applying `function`
 * to each. The function must treat all lanes alike. */
typedef struct val part_function(struct builder *b, const struct ptx_insn *insn,
                                 const struct val *src);
void pair_map(struct builder *b, const struct operands *o, part_function *function);

#endif
