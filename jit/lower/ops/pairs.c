/* Registers that hold two numbers, such as f16x2. */
#include "jit/lower/ops/integer.h"

enum { MAX_SOURCES = 3 };

enum ptx_type pair_part_type(enum ptx_type type)
{
    static const enum ptx_type parts[PTX_TYPE_COUNT] = {
        [PTX_F16X2] = PTX_F16,   [PTX_BF16X2] = PTX_BF16, [PTX_E4M3X2] = PTX_E4M3,
        [PTX_U16X2] = PTX_U16,   [PTX_S16X2] = PTX_S16,   [PTX_E5M2X2] = PTX_E5M2,
        [PTX_E2M3X2] = PTX_E2M3, [PTX_E3M2X2] = PTX_E3M2, [PTX_F32X2] = PTX_F32,
    };
    return parts[type] ? parts[type] : type;
}

struct val pair_part(struct builder *b, struct val pair, unsigned index)
{
    unsigned bits = width_of(pair) / 2;
    struct val moved = BLD_IMM(bld_shr, b, as_unsigned(b, pair), (uint64_t)index * bits);
    return bld_as(b, pair_part_type(pair.type), bld_convert(b, ptx_int_type(bits, false), moved));
}

struct val pair_join(struct builder *b, enum ptx_type type, struct val low, struct val high)
{
    enum ptx_type whole = ptx_int_type(ptx_type_bits(type), false);
    low = bld_convert(b, whole, as_unsigned(b, low));
    high = bld_convert(b, whole, as_unsigned(b, high));
    return bld_as(b, type, bld_or(b, low, BLD_IMM(bld_shl, b, high, ptx_type_bits(type) / 2)));
}

/* The 32 numbers that lanes 0 to 15, or lanes 16 to 31, hold. Unlike the low or the high numbers
 * of all lanes, they lie side by side already. */
static struct val numbers_of_half_warp(struct builder *b, struct val pair, unsigned index)
{
    uint64_t bits;
    if (bld_is_const(pair, &bits) && pair_part(b, pair, 0).ref == pair_part(b, pair, 1).ref)
        return pair_part(b, pair, 0);
    unsigned from[JIT_LANES];
    for (unsigned i = 0; i < JIT_LANES; i++)
        from[i] = index * JIT_LANES + i;
    return bld_shuffle(b, pair_part_type(pair.type), &pair, 1, width_of(pair) / 16, from);
}

static struct val join_half_warps(struct builder *b, enum ptx_type type, const struct val *halves)
{
    unsigned from[2 * JIT_LANES];
    for (unsigned i = 0; i < COUNT_OF(from); i++)
        from[i] = i;
    return bld_shuffle(b, type, halves, 2, width_of(halves[0]) / 8, from);
}

void pair_map(struct builder *b, const struct operands *o, part_function *function)
{
    enum ptx_type type = o->insn->types[0];
    if (ptx_types[type].parts == 1) {
        o->dst[0] = function(b, o->insn, o->src);
        return;
    }
    /* A bf16 becomes an f32 in its own lane, by a shift or a mask. */
    bool by_half_warps = type != PTX_BF16X2 && bld_any_varying(o->src, o->src_count);
    struct val results[2];
    for (unsigned part = 0; part < 2; part++) {
        struct val src[MAX_SOURCES];
        for (unsigned i = 0; i < o->src_count; i++)
            src[i] = (by_half_warps ? numbers_of_half_warp : pair_part)(b, o->src[i], part);
        results[part] = function(b, o->insn, src);
    }
    o->dst[0] = by_half_warps ? join_half_warps(b, type, results)
                              : pair_join(b, type, results[0], results[1]);
}
