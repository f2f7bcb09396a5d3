/* Addresses in the shared memory of a cluster's other blocks. */
#include "jit/lower/builder.h"

static struct val cluster_base(struct builder *b, const struct operands *o)
{
    enum ptx_type type = o->insn->types[0];
    return o->insn->space == PTX_SHARED ? bld_imm(b, type, 0)
                                        : bld_convert(b, type, BLD_BLOCK(b, shared, PTX_U64));
}

void lower_mapa(struct builder *b, const struct operands *o)
{
    struct val base = cluster_base(b, o);
    struct val offset = BLD_IMM(bld_and, b, bld_sub(b, o->src[0], base), JIT_SHARED_WINDOW - 1);
    struct val window = BLD_IMM(bld_mul, b, o->src[1], JIT_SHARED_WINDOW);
    o->dst[0] = bld_add(b, bld_add(b, base, bld_convert(b, base.type, window)), offset);
}

void lower_getctarank(struct builder *b, const struct operands *o)
{
    struct val offset = bld_convert(b, PTX_U32, bld_sub(b, o->src[0], cluster_base(b, o)));
    o->dst[0] = BLD_IMM(bld_div, b, offset, JIT_SHARED_WINDOW);
}
