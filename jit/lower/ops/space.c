/* State spaces. Only shared addresses, and others that were cut to 32 bits, differ from generic
 * ones. */
#include "jit/lower/emitter.h"

enum { LARGEST_CLUSTER = 16 };

static struct val shared_base(struct builder *b)
{
    return FIXED_BLOCK(b, shared, PTX_U64);
}

void lower_cvta(struct builder *b, const struct operands *o)
{
    if (o->insn->space != PTX_SHARED) {
        o->dst[0] = bld_generic_address(b, o->insn->space, bld_convert(b, PTX_U32, o->src[0]));
        return;
    }
    struct val base = bld_convert(b, o->src[0].type, shared_base(b));
    o->dst[0] =
        ptx_has(o->insn, MOD_TO) ? bld_sub(b, o->src[0], base) : bld_add(b, o->src[0], base);
}

static struct val is_within(struct builder *b, struct val address, struct val start, uint64_t bytes)
{
    return bld_cmp_imm(b, MOD_LT, bld_sub(b, address, start), bytes);
}

static struct val is_in_space(struct builder *b, struct val address, enum ptx_space space)
{
    struct emitter *e = b->emitter;
    switch (space) {
    case PTX_SHARED:
        return is_within(b, address, shared_base(b),
                         (uint64_t)JIT_SHARED_WINDOW * (b->spec->clustered ? LARGEST_CLUSTER : 1));
    case PTX_LOCAL:
        return is_within(b, address, FIXED_WARP(b, local, PTX_U64),
                         (uint64_t)JIT_LANES * e->program->local_stride);
    case PTX_PARAM:
        return is_within(b, address, FIXED_GRID(b, params, PTX_U64), b->kernel->entry->param_bytes);
    case PTX_CONST:
        return bld_and(b, bld_cmp(b, MOD_GE, address, FIXED_GRID(b, const_begin, PTX_U64)),
                       bld_cmp(b, MOD_LT, address, FIXED_GRID(b, const_end, PTX_U64)));
    default: /* The kernel's parameters lie within the global window. */
        return bld_not(b, bld_or(b, is_in_space(b, address, PTX_CONST),
                                 bld_or(b, is_in_space(b, address, PTX_SHARED),
                                        is_in_space(b, address, PTX_LOCAL))));
    }
}

void lower_isspacep(struct builder *b, const struct operands *o)
{
    if (o->insn->space != PTX_SHARED || ptx_has(o->insn, MOD_SHARED_CLUSTER)) {
        o->dst[0] = is_in_space(b, o->src[0], o->insn->space);
        return;
    }
    struct val origin = bld_convert(b, PTX_U64, FIXED_BLOCK(b, origin, PTX_U32));
    o->dst[0] = is_within(b, o->src[0], bld_add(b, shared_base(b), origin), JIT_SHARED_WINDOW);
}
