/* Prefetches for the accesses that a processor cannot foresee. A warp that runs a grid-stride loop
 * or walks down a column jumps by far more than a page, and a kernel with barriers does so much
 * between two loads that they no longer overlap. Both move by a step that the code reveals. */
#include "jit/lower/memory/address.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    LINE = 64,
    MOST_LINES = 8,
    MOST_VISITS = 64,
    BLOCKS_AHEAD = 2,
    /* A loop looks about so many instructions ahead, but at most so many accesses: with a step that
     * is a power of two, more would push each other out of one cache set. */
    LOOKAHEAD = 160,
    MOST_ACCESSES = 8,
    /* A shorter step stays within what the processor's own prefetcher follows. */
    SHORTEST_STEP = 512,
};

static unsigned turns_ahead(const struct emitter *e, const struct ssa_loop *loop)
{
    unsigned length = 0, accesses = 0;
    for (uint32_t id = loop->header->id; id <= loop->latch->id && length < LOOKAHEAD; id++) {
        for (const struct ssa_insn *insn = e->func->bbs[id]->first; insn; insn = insn->next) {
            length += ssa_traits(insn) & BLOCKS ? LOOKAHEAD : 1;
            accesses += ssa_is_dense_access(insn);
        }
    }
    /* Where warps take turns, the others' work passes the time too. */
    unsigned most = e->places[loop->header->id].takes_turns ? MOST_ACCESSES / 2 : MOST_ACCESSES;
    return MIN(howmany(LOOKAHEAD, MAX(length, 1)), howmany(most, MAX(accesses, 1)));
}

/* Whether a load earlier in the block has asked for the same lines, as in `y[i] += ...`. */
static bool follows_load(const struct ssa_insn *insn, const struct ssa_value *address)
{
    for (unsigned back = 0; back < MOST_VISITS && (insn = insn->prev); back++)
        if (ssa_is_op(insn, OP_LD) && insn->src[0].value == address)
            return true;
    return false;
}

void emit_prefetch(struct emitter *e, struct address address, const struct runs *runs, bool writes)
{
    struct builder *b = &e->b;
    const struct ssa_loop *loop = e->bb->loop;
    int64_t span = runs->stride * runs->length;
    unsigned run_count = address.value && address.value->shape.repeats ? 1 : runs->count;
    if (!address.value || address.space != PTX_GLOBAL || span <= 0 ||
        span * run_count > (int64_t)MOST_LINES * LINE || (!loop && e->program->straight) ||
        follows_load(e->insn, address.value) || ssa_switched_off(e->program, DEBUG_NO_TUNING))
        return;
    struct val step = emit_step(e, loop, address.value);
    uint64_t known;
    if (!step.ref ||
        (bld_is_const(step, &known) && llabs((int64_t)known) < (loop ? SHORTEST_STEP : 1)))
        return;

    struct val ahead = BLD_IMM(bld_mul, b, step, loop ? turns_ahead(e, loop) : BLOCKS_AHEAD);
    for (unsigned run = 0; run < run_count; run++) {
        struct val start = bld_add(b, runs->starts[run], ahead);
        for (int64_t offset = 0; offset < span; offset += LINE)
            bld_insn(b, LANE_PREFETCH, 0, BLD_VALUES(BLD_IMM(bld_add, b, start, offset)))->imm =
                writes;
    }
}
