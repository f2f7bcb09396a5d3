/* The counting that `hostwarp profile` compiles into a kernel; see jit/counters.h. */
#include "jit/counters.h"
#include "jit/lower/memory/address.h"

enum { SECTOR_BYTES = 32, BANK_BYTES = 4, PAGE_BITS = 12, MOST_STARTS = JIT_LANES };

static struct val counters_address(struct emitter *e)
{
    return FIXED_BLOCK(&e->b, counters, PTX_U64);
}

static void add_to(struct builder *b, struct val base, size_t offset, struct val amount)
{
    struct val sum =
        bld_add(b, bld_read(b, base, offset, PTX_U64), bld_convert(b, PTX_U64, amount));
    bld_write(b, base, offset, sum);
}

/* ---- Flow ---- */

static void count_passes(struct builder *b, struct val tally, size_t offset, struct val lanes)
{
    add_to(b, tally, offset + offsetof(struct jit_passes, warps), bld_cmp_imm(b, MOD_NE, lanes, 0));
    add_to(b, tally, offset + offsetof(struct jit_passes, lanes), BLD_OP(b, LANE_POPC, lanes));
}

static void count_guard(struct emitter *e, struct val tally, const struct ssa_value *guard)
{
    struct builder *b = &e->b;
    struct val ran = bld_and(b, b->active, mask_of_predicate(e, guard));
    count_passes(b, tally, offsetof(struct jit_tally, ran), ran);
    if (!ssa_is_uniform(guard))
        add_to(b, tally, offsetof(struct jit_tally, splits),
               bld_and(b, bld_cmp_imm(b, MOD_NE, ran, 0), bld_cmp(b, MOD_NE, ran, b->active)));
}

static void count_choice(struct builder *b, struct val tally, struct val choice)
{
    if (!bld_is_varying(choice))
        return;
    struct val others = bld_ballot(b, bld_cmp(b, MOD_NE, choice, bld_first_active(b, choice)));
    add_to(b, tally, offsetof(struct jit_tally, splits),
           bld_cmp_imm(b, MOD_NE, bld_and(b, others, b->active), 0));
}

void emit_count_event(struct emitter *e, const struct ssa_insn *insn)
{
    struct builder *b = &e->b;
    size_t offset = offsetof(struct jit_counters, tallies) +
                    jit_tally_index(b->kernel, insn->site) * sizeof(struct jit_tally);
    struct val tally = BLD_IMM(bld_add, b, counters_address(e), offset);
    switch (insn->imm & UINT8_MAX) {
    case JIT_EVENT_STRETCH:
        count_passes(b, tally, offsetof(struct jit_tally, arrived), b->active);
        bld_write(b, tally, offsetof(struct jit_tally, length),
                  bld_imm(b, PTX_U64, insn->imm >> 8));
        break;
    case JIT_EVENT_GUARD:
        count_guard(e, tally, insn->src[0].value);
        break;
    default:
        count_choice(b, tally, value_use(e, insn->src));
    }
}

/* ---- Accesses ---- */

/* The lanes form `count` runs, in each of which they are `stride` bytes apart. */
struct spacing {
    uint32_t access; /* JIT_ACCESS */
    int64_t stride;
    unsigned count;
    struct val starts[MOST_STARTS];
};

/* SplitMix64's output function. */
static uint64_t scramble(uint64_t x)
{
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

static struct val add_term(struct builder *b, struct val sum, struct val term, unsigned number)
{
    return bld_add(b, sum, BLD_IMM(bld_mul, b, term, scramble(number) | 1));
}

/* Moving a whole request by a sector changes no count, nor in shared memory by a word. A generic
 * address keeps its page, which settles its state space. */
static uint64_t telling_bits(uint32_t access)
{
    switch (JIT_ACCESS_SPACE_OF(access)) {
    case PTX_GLOBAL:
        return SECTOR_BYTES - 1;
    case PTX_SHARED:
        return JIT_ACCESS_BYTES_OF(access) < BANK_BYTES ? BANK_BYTES - 1 : 0;
    case PTX_GENERIC:
        return UINT64_MAX << PAGE_BITS | (SECTOR_BYTES - 1);
    default:
        return 0;
    }
}

static struct val pattern_of(struct builder *b, const struct spacing *spacing)
{
    uint64_t seed =
        scramble(scramble(scramble(jit_tally_index(b->kernel, b->site)) + spacing->access) +
                 spacing->stride);
    struct val sum = add_term(b, bld_imm(b, PTX_U64, scramble(seed + spacing->count)),
                              bld_convert(b, PTX_U64, b->active), MOST_STARTS);
    const struct val *starts = spacing->starts;
    for (unsigned i = 0; i < spacing->count; i++)
        sum = add_term(b, sum,
                       i ? bld_sub(b, starts[i], starts[0])
                         : BLD_IMM(bld_and, b, starts[0], telling_bits(spacing->access)),
                       i);
    return BLD_IMM(bld_or, b, sum, 1);
}

static void set_pattern(struct emitter *e, struct val pattern)
{
    bld_write(&e->b, counters_address(e), offsetof(struct jit_counters, pattern), pattern);
}

/* Counts a repeat, or else enters a branch in which the caller is to call the hook. */
static struct bld_branch unless_repeated(struct emitter *e, const struct spacing *spacing,
                                         struct val holds)
{
    struct builder *b = &e->b;
    struct val pattern = pattern_of(b, spacing);
    struct val index = BLD_IMM(bld_shr, b, pattern, 64 - JIT_PATTERN_BITS);
    struct val offset = BLD_IMM(bld_mul, b, index, sizeof(struct jit_pattern));
    struct val entry = BLD_IMM(bld_add, b, bld_add(b, counters_address(e), offset),
                               offsetof(struct jit_counters, seen));
    struct val seen = bld_read(b, entry, offsetof(struct jit_pattern, pattern), PTX_U64);
    struct val repeats = bld_cmp(b, MOD_EQ, seen, pattern);
    if (holds.ref) {
        repeats = bld_and(b, repeats, holds);
        pattern = bld_select(b, holds, pattern, bld_imm(b, PTX_U64, 0));
    }
    add_to(b, entry, offsetof(struct jit_pattern, repeats), repeats);
    struct bld_branch branch = bld_if(b, bld_not(b, repeats), true);
    set_pattern(e, pattern);
    return branch;
}

void emit_count_access(struct emitter *e, struct address address, enum jit_access_kind kind,
                       unsigned bytes)
{
    struct builder *b = &e->b;
    struct spacing spacing = {.access = JIT_ACCESS(kind, address.space, bytes)};
    struct runs runs = {0}; /* of local memory, only the lanes count */
    if (address.space == PTX_PARAM)
        return;
    if (address.space != PTX_LOCAL && !address_runs(e, address, &runs)) {
        set_pattern(e, bld_imm(b, PTX_U64, 0));
        emit_access_hook(e, bld_imm(&e->b, PTX_U32, spacing.access), address_generic(e, address));
        return;
    }
    for (spacing.stride = runs.stride; spacing.count < runs.count; spacing.count++)
        spacing.starts[spacing.count] = runs.starts[spacing.count];
    struct bld_branch is_new = unless_repeated(e, &spacing, runs.holds);
    e->on_rare_path = !runs.is_guess;
    emit_access_hook(e, bld_imm(b, PTX_U32, spacing.access), address_generic(e, address));
    e->on_rare_path = false;
    bld_end_if(b, is_new, NULL, NULL, 0);
}

void bld_count_lines(struct builder *b, enum jit_access_kind kind, enum ptx_space space,
                     const struct val *lines, unsigned count, unsigned bytes)
{
    if (!(b->spec->hooks & JIT_HOOK_COUNT))
        return;
    struct emitter *e = b->emitter;
    unsigned length = JIT_LANES / count;
    struct spacing spacing = {JIT_ACCESS(kind, space, bytes), bytes, count, {{0}}};
    for (unsigned i = 0; i < count; i++)
        spacing.starts[i] = bld_generic_address(b, space, lines[i]);
    struct bld_branch is_new = unless_repeated(e, &spacing, (struct val){0});
    struct val addresses = bld_spread(b, spacing.starts, count);
    emit_access_hook(e, bld_imm(&e->b, PTX_U32, spacing.access),
                     bld_add(b, addresses, value_steps(e, PTX_U64, bytes, length)));
    bld_end_if(b, is_new, NULL, NULL, 0);
}
