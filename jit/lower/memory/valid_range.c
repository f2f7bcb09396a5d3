/* The code of JIT_HOOK_VALID_RANGES: the inline test of an access, which may fail needlessly since
 * the hook then decides, and the call of that hook. */
#include "jit/lower/memory/address.h"

#include <string.h>

enum { LONGEST_STRIDE = 1 << 24 };

static bool are_usable(const struct runs *runs)
{
    return runs && runs->stride <= LONGEST_STRIDE && runs->stride >= -LONGEST_STRIDE;
}

static bool is_known_aligned(struct address address, unsigned bytes)
{
    return bytes == 1 || (address.value &&
                          ssa_lane_zeros(address.value->shape) >= (unsigned)__builtin_ctz(bytes));
}

static struct val has_low_zeros(struct builder *b, struct val x, unsigned bytes)
{
    return bld_cmp_imm(b, MOD_EQ, BLD_IMM(bld_and, b, x, bytes - 1), 0);
}

static struct val in_active_lanes(struct builder *b, struct val pred)
{
    if (!bld_is_varying(pred))
        return pred;
    return bld_cmp_imm(b, MOD_EQ, bld_and(b, bld_not(b, bld_ballot(b, pred)), b->active), 0);
}

/* ---- The test ---- */

/* A struct jit_valid_range, and the alignment that has yet to be tested. */
struct bounds {
    struct val first, count;
    unsigned alignment;
};

static struct val is_inside(struct builder *b, struct bounds bounds, struct val address)
{
    address = bld_as(b, PTX_U64, address);
    struct val inside = bld_cmp(b, MOD_LT, bld_sub(b, address, bounds.first), bounds.count);
    return bounds.alignment > 1 ? bld_and(b, inside, has_low_zeros(b, address, bounds.alignment))
                                : inside;
}

static struct val are_runs_inside(struct builder *b, struct bounds bounds, const struct runs *runs)
{
    struct val all = runs->holds.ref ? runs->holds : bld_imm(b, PTX_PRED, 1);
    for (unsigned i = 0; i < runs->count; i++)
        all = bld_and(b, all, is_inside(b, bounds, runs->starts[i]));
    return all;
}

/* The bound as a 32-bit index, which is half as much to compare as an address. */
static struct val as_index(struct builder *b, struct val bound, struct scattered lanes,
                           int64_t rounding)
{
    struct val offset = bld_sub(b, bld_as(b, PTX_S64, bound), lanes.base);
    struct val index =
        BLD_IMM(bld_shr, b, BLD_IMM(bld_add, b, offset, rounding), __builtin_ctzll(lanes.scale));
    return bld_convert(
        b, PTX_S32, BLD_IMM(bld_min, b, BLD_IMM(bld_max, b, index, (int64_t)INT32_MIN), INT32_MAX));
}

static struct val lanes_inside(struct emitter *e, struct bounds bounds, struct address address)
{
    struct builder *b = &e->b;
    struct scattered lanes = address_scattered(e, address);
    if (lanes.scale <= 0 || (lanes.scale & (lanes.scale - 1)))
        return is_inside(b, bounds, bld_splat(b, address_generic(e, address)));
    /* The comparisons are strict, so that no index passes a bound that has been cut to 32 bits. */
    struct val before = as_index(b, bounds.first, lanes, -1);
    struct val after = as_index(b, bld_add(b, bounds.first, bounds.count), lanes, lanes.scale - 1);
    struct val inside =
        bld_and(b, bld_cmp(b, MOD_GT, lanes.index, before), bld_cmp(b, MOD_LT, lanes.index, after));
    if (bounds.alignment == 1)
        return inside;
    struct val low_bits = bld_add(b, BLD_IMM(bld_mul, b, lanes.index, lanes.scale),
                                  bld_convert(b, PTX_S32, lanes.base));
    return bld_and(b, inside, has_low_zeros(b, low_bits, bounds.alignment));
}

/* A thread's local memory has bounds that never change, so it needs no entry in the table. */
static struct bounds bounds_of(struct emitter *e, const struct range_test *t)
{
    struct builder *b = &e->b;
    unsigned alignment = is_known_aligned(t->address, t->bytes) ? 1 : t->bytes;
    if (t->address.space == PTX_LOCAL)
        return (struct bounds){FIXED_WARP(b, local, PTX_U64),
                               bld_imm(b, PTX_U64, ssa_local_bytes(e->program) - t->bytes + 1),
                               alignment};
    struct val table = FIXED_WARP(b, valid_ranges, PTX_U64);
    size_t entry = t->index * sizeof(struct jit_valid_range);
    return (struct bounds){
        bld_read(b, table, entry + offsetof(struct jit_valid_range, first), PTX_U64),
        bld_read(b, table, entry + offsetof(struct jit_valid_range, count), PTX_U64), alignment};
}

struct val range_passes(struct emitter *e, const struct range_test *t)
{
    struct builder *b = &e->b;
    struct bounds bounds = bounds_of(e, t);
    if (t->runs.count)
        return are_runs_inside(b, bounds, &t->runs);
    if (t->address.space != PTX_LOCAL)
        return in_active_lanes(b, lanes_inside(e, bounds, t->address));
    struct val frames = value_steps(e, PTX_U64, e->program->local_stride, JIT_LANES);
    struct val in_first_frame = bld_sub(b, bld_splat(b, address_generic(e, t->address)), frames);
    return in_active_lanes(b, is_inside(b, bounds, in_first_frame));
}

void range_prepare(struct emitter *e, struct address *address, const struct runs *runs,
                   enum jit_access_kind kind, unsigned bytes, const struct ssa_group *group)
{
    struct builder *b = &e->b;
    uint32_t *count = &b->func->program->range_count;
    uint32_t frame = e->program->local_stride;
    bool is_local = address->space == PTX_LOCAL;
    if (!(b->spec->hooks & JIT_HOOK_VALID_RANGES) || bytes == 0)
        return;
    if (is_local ? frame % bytes != 0 || bytes > ssa_local_bytes(e->program)
                 : *count == JIT_MOST_RANGES ||
                       !ssa_may_get_range(b->spec, e->insn, kind, address->space))
        return;
    struct range_test *t = ARENA_NEW(b->arena, struct range_test, 1);
    *t = (struct range_test){*address, .bytes = bytes,
                             .index = is_local ? JIT_MOST_RANGES : (*count)++};
    int64_t reach = 0;
    if (are_usable(runs) && !runs->is_guess && runs->stride % bytes == 0 &&
        (!is_local || (runs->count == 1 && runs->stride == frame))) {
        t->runs = *runs;
        reach = runs->stride * (runs->length - 1);
    }
    t->below = (uint32_t)((reach < 0 ? -reach : 0) - (group ? group->lowest : 0));
    t->above = (uint32_t)((reach > 0 ? reach : 0) + (group ? group->highest : 0) + bytes);
    address->test = t;
}

/* ---- The hook ---- */

/* Sets two neighbouring words of a struct jit_runs, in one instruction. */
static void write_words(struct builder *b, struct val runs, size_t offset, uint32_t first,
                        uint32_t second)
{
    uint32_t words[] = {first, second};
    uint64_t bits;
    memcpy(&bits, words, sizeof bits);
    bld_write(b, runs, offset, bld_imm(b, PTX_U64, bits));
}

struct val emit_runs_hook(struct emitter *e, struct address address, struct val access)
{
    struct builder *b = &e->b;
    const struct range_test *t = address.test;
    struct runs runs;
    bool is_regular = address_runs(e, address, &runs) && are_usable(&runs);
    uint32_t range = t ? t->index : JIT_MOST_RANGES;
    struct val memory = bld_scratch(b, SCRATCH_IN, sizeof(struct jit_runs));
    for (unsigned i = 0; is_regular && i < runs.count; i++)
        bld_write(b, memory, offsetof(struct jit_runs, starts) + i * sizeof(uint64_t),
                  runs.starts[i]);
    write_words(b, memory, offsetof(struct jit_runs, count), is_regular ? runs.count : 0, range);
    if (is_regular)
        bld_write(b, memory, offsetof(struct jit_runs, stride), bld_imm(b, PTX_S64, runs.stride));
    if (t)
        write_words(b, memory, offsetof(struct jit_runs, below), t->below, t->above);
    if (!is_regular || runs.holds.ref) {
        bool was_rare = e->on_rare_path;
        struct bld_branch uneven = {0};
        if (is_regular) {
            uneven = bld_if(b, bld_not(b, runs.holds), !runs.is_guess);
            e->on_rare_path = was_rare || !runs.is_guess;
            write_words(b, memory, offsetof(struct jit_runs, count), 0, range);
        }
        bld_write(b, memory, offsetof(struct jit_runs, addresses),
                  bld_splat(b, address_generic(e, address)));
        e->on_rare_path = was_rare;
        if (is_regular)
            bld_end_if(b, uneven, NULL, NULL, 0);
    }
    return emit_hook_call(e, "hw_hook_runs", access, memory);
}
