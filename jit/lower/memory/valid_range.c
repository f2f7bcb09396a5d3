/* The inline test of JIT_HOOK_VALID_RANGES. It may fail needlessly, since the hook then decides. */
#include "jit/lower/memory/address.h"

/* Where a lane's access may start, as signed numbers: no valid address has the top bit. */
struct bounds {
    struct val first, last;
    unsigned bytes;
};

static struct val is_inside(struct builder *b, struct bounds bounds, struct val address,
                            int64_t reach)
{
    address = bld_as(b, PTX_S64, address);
    struct val first = BLD_IMM(bld_sub, b, bounds.first, reach < 0 ? reach : 0);
    struct val last = BLD_IMM(bld_sub, b, bounds.last, reach > 0 ? reach : 0);
    struct val low_bits = BLD_IMM(bld_and, b, address, bounds.bytes - 1);
    return bld_and(
        b, bld_and(b, bld_cmp(b, MOD_GE, address, first), bld_cmp(b, MOD_LE, address, last)),
        bld_cmp_imm(b, MOD_EQ, low_bits, 0));
}

static struct val are_runs_inside(struct builder *b, struct bounds bounds, const struct runs *runs)
{
    struct val all = runs->holds.ref ? runs->holds : bld_imm(b, PTX_PRED, 1);
    for (unsigned i = 0; i < runs->count; i++)
        all = bld_and(b, all,
                      is_inside(b, bounds, runs->starts[i], runs->stride * (runs->length - 1)));
    return all;
}

/* The bound as a 32-bit index, which is half as much to compare as an address. */
static struct val as_index(struct builder *b, struct val bound, struct scattered lanes,
                           int64_t rounding)
{
    struct val offset = BLD_IMM(bld_add, b, bld_sub(b, bound, lanes.base), rounding);
    struct val index = BLD_IMM(bld_shr, b, offset, __builtin_ctzll(lanes.scale));
    return bld_convert(
        b, PTX_S32, BLD_IMM(bld_min, b, BLD_IMM(bld_max, b, index, (int64_t)INT32_MIN), INT32_MAX));
}

static struct val lanes_inside(struct emitter *e, struct bounds bounds, struct address address)
{
    struct builder *b = &e->b;
    struct scattered lanes = address_scattered(e, address);
    if (lanes.scale <= 0 || (lanes.scale & (lanes.scale - 1)))
        return is_inside(b, bounds, bld_splat(b, address_generic(e, address)), 0);
    /* The comparisons are strict, so that no index passes a bound that has been cut to 32 bits. */
    struct val before = as_index(b, bounds.first, lanes, -1);
    struct val after = as_index(b, bounds.last, lanes, lanes.scale);
    struct val low_bits = bld_add(b, BLD_IMM(bld_mul, b, lanes.index, lanes.scale),
                                  bld_convert(b, PTX_S32, lanes.base));
    struct val aligned = bld_cmp_imm(b, MOD_EQ, BLD_IMM(bld_and, b, low_bits, bounds.bytes - 1), 0);
    return bld_and(
        b,
        bld_and(b, bld_cmp(b, MOD_GT, lanes.index, before), bld_cmp(b, MOD_LT, lanes.index, after)),
        aligned);
}

struct val emit_in_valid_range(struct emitter *e, struct address address, const struct runs *runs,
                               unsigned bytes)
{
    struct builder *b = &e->b;
    struct val table = FIXED_WARP(b, valid_ranges, PTX_U64);
    size_t entry = JIT_VALID_RANGE_OF(b->site) * sizeof(struct jit_valid_range);
    struct val end = bld_read(b, table, entry + offsetof(struct jit_valid_range, end), PTX_S64);
    struct bounds bounds = {
        bld_read(b, table, entry + offsetof(struct jit_valid_range, begin), PTX_S64),
        BLD_IMM(bld_sub, b, end, bytes), bytes};
    if (runs && !runs->is_guess && runs->stride % bytes == 0)
        return are_runs_inside(b, bounds, runs);
    struct val strays = bld_not(b, bld_ballot(b, lanes_inside(e, bounds, address)));
    return bld_cmp_imm(b, MOD_EQ, bld_and(b, strays, b->active), 0);
}
