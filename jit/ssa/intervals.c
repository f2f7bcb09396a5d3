/* Proves accesses to shared memory free of races, so that `check` need not remember them.
 *
 * A barrier interval is all the code that a thread can run from the kernel's start or from one
 * __syncthreads() until it comes to the next. While a block's threads meet at the same barriers,
 * which the checker watches, only accesses of one interval can race. They cannot if all are loads,
 * or all are atomics, or if their addresses follow from the thread's index alone and no byte that
 * one thread writes is another's too. Guards are ignored: every thread is taken to run all of it.
 *
 * So in a tiled product `tile[ty][tx] = ...` is free by the last rule, and the loop that reads the
 * tile by the first. `sums[t] += sums[t + stride]` is not. */
#include "jit/ssa/instrument.h"

#include "jit/ssa/evaluate.h"
#include "jit/ssa/races.h"

enum { DEEPEST_ADDRESS = 24, BUDGET = 1 << 22, SEVERAL_THREADS = 1 << 10 };

/* Who uses one byte of shared memory. */
struct owner {
    uint32_t interval : 20, thread : 11, is_written : 1;
};

struct analysis {
    struct ssa_func *func;
    struct arena *arena;
    uint32_t threads; /* 0 if the code is for blocks of any size */
    int64_t budget;   /* in steps of one thread, for those proofs that take one for each */
    const struct ssa_contents **contents; /* by value */
    struct owner *owners;
    uint32_t owner_count;

    /* The interval in hand, numbered from 1, and its instructions that may use shared memory. */
    uint32_t interval;
    struct ssa_insn **accesses;
    uint32_t access_count;
    struct ssa_bb **pending;
};

static bool is_boundary(const struct ssa_insn *insn)
{
    if (insn->kind != SSA_PTX || insn->ptx->wait != PTX_WAIT_BLOCK ||
        insn->src_count != 1U + ptx_has(insn->ptx, MOD_RED))
        return false;
    return !insn->src[0].value->def && insn->src[0].value->bits == 0;
}

static bool may_use_shared(const struct ssa_insn *insn)
{
    if (insn->kind != SSA_PTX)
        return insn->kind == SSA_CALL;
    enum ptx_access access = insn->ptx->access;
    return access != PTX_ACCESS_NONE && access != PTX_ACCESS_FENCE &&
           access != PTX_ACCESS_PREFETCH &&
           (insn->ptx->space == PTX_SHARED || insn->ptx->space == PTX_GENERIC);
}

/* ---- Each thread's address ---- */

static const struct ssa_contents unknown = {.all = SSA_UNKNOWN};

static bool is_thread_index(const struct ssa_insn *insn)
{
    return insn->kind == SSA_SREG && (insn->imm == SREG_LANEID || insn->imm == SREG_TID_X ||
                                      insn->imm == SREG_TID_Y || insn->imm == SREG_TID_Z);
}

static uint64_t thread_index(const uint32_t *size, uint64_t sreg, uint32_t thread)
{
    return sreg == SREG_LANEID  ? thread % JIT_LANES
           : sreg == SREG_TID_X ? thread % size[0]
           : sreg == SREG_TID_Y ? thread / size[0] % size[1]
                                : thread / size[0] / size[1];
}

static struct ssa_contents contents_of(struct analysis *an, const struct ssa_value *value,
                                       unsigned depth);

static const struct ssa_contents *evaluate(struct analysis *an, const struct ssa_insn *insn,
                                           unsigned depth)
{
    struct ssa_contents sources[SSA_MOST_EVALUATED_SOURCES];
    if (!is_thread_index(insn) && !ssa_can_evaluate(insn))
        return &unknown;
    for (uint32_t i = 0; i < insn->src_count; i++)
        if ((sources[i] = contents_of(an, insn->src[i].value, depth + 1)).all == SSA_UNKNOWN)
            return &unknown;
    struct ssa_contents *result = ARENA_NEW(an->arena, struct ssa_contents, 1);
    *result = (struct ssa_contents){true, .each = ARENA_NEW(an->arena, uint64_t, an->threads)};
    an->budget -= (int64_t)(an->threads * sizeof(uint64_t));
    if (insn->kind != SSA_SREG)
        ssa_evaluate(insn, sources, result->each, an->threads);
    for (uint32_t i = 0; insn->kind == SSA_SREG && i < an->threads; i++)
        result->each[i] = thread_index(an->func->program->spec->block_dim, insn->imm, i);
    return result;
}

static struct ssa_contents contents_of(struct analysis *an, const struct ssa_value *value,
                                       unsigned depth)
{
    if (!value->def)
        return (struct ssa_contents){.all = value->bits};
    if (!an->contents[value->id] && depth < DEEPEST_ADDRESS && an->budget > 0)
        an->contents[value->id] = evaluate(an, value->def, depth);
    return an->contents[value->id] ? *an->contents[value->id] : unknown;
}

/* ---- One interval ---- */

/* Returns false if the byte is another thread's too, and either writes it. */
static bool claim(struct analysis *an, struct owner *owner, uint32_t thread, bool writes)
{
    if (owner->interval != an->interval)
        *owner = (struct owner){an->interval, thread, false};
    owner->thread = owner->thread == thread ? thread : SEVERAL_THREADS;
    owner->is_written |= writes;
    return !owner->is_written || owner->thread != SEVERAL_THREADS;
}

static bool claim_all(struct analysis *an, const struct ssa_insn *insn)
{
    bool is_plain = ssa_is_load(insn) || ssa_is_op(insn, OP_ST);
    if (!is_plain || insn->ptx->space != PTX_SHARED || an->threads == 0 || an->budget <= 0)
        return false;
    struct ssa_contents addresses = contents_of(an, insn->src[0].value, 0);
    /* A load that widened.c has narrowed has fewer results than its modifiers say. */
    uint32_t bytes = ssa_is_load(insn) ? insn->dst_count * ptx_type_bits(insn->ptx->types[0]) / 8
                                       : ssa_access_bytes(insn);
    an->budget -= (int64_t)an->threads * bytes;
    for (uint32_t thread = 0; thread < an->threads; thread++) {
        uint64_t address = ssa_contents_at(&addresses, thread);
        if (address >= JIT_SHARED_WINDOW)
            return false;
        if (address + bytes > an->owner_count) {
            uint32_t count = 2 * (uint32_t)(address + bytes);
            struct owner *more = ARENA_NEW(an->arena, struct owner, count);
            for (uint32_t i = 0; i < an->owner_count; i++)
                more[i] = an->owners[i];
            an->owners = more;
            an->owner_count = count;
        }
        for (uint32_t i = 0; i < bytes; i++)
            if (!claim(an, &an->owners[address + i], thread, !ssa_is_load(insn)))
                return false;
    }
    return true;
}

static bool are_all(const struct analysis *an, enum ptx_access access)
{
    for (uint32_t i = 0; i < an->access_count; i++)
        if (an->accesses[i]->kind != SSA_PTX || an->accesses[i]->ptx->access != access)
            return false;
    return true;
}

static bool is_race_free(struct analysis *an)
{
    if (are_all(an, PTX_ACCESS_LOAD) || are_all(an, PTX_ACCESS_ATOMIC))
        return true;
    for (uint32_t i = 0; i < an->access_count; i++)
        if (!claim_all(an, an->accesses[i]))
            return false;
    return true;
}

/* The interval starts at `insn`, or if that is NULL at the end of `bb`. */
static void gather_interval(struct analysis *an, const struct ssa_bb *bb, struct ssa_insn *insn)
{
    an->interval++;
    an->access_count = 0;
    for (uint32_t pending = 0;; bb = an->pending[--pending], insn = bb->first) {
        for (; insn && !is_boundary(insn); insn = insn->next, an->budget--)
            if (may_use_shared(insn))
                an->accesses[an->access_count++] = insn;
        for (uint32_t i = 0; !insn && i < bb->succ_count; i++) {
            if (bb->succ[i]->mark != an->interval)
                an->pending[pending++] = bb->succ[i];
            bb->succ[i]->mark = an->interval;
        }
        if (pending == 0)
            return;
    }
}

static void judge_interval(struct analysis *an, const struct ssa_bb *bb, struct ssa_insn *insn)
{
    gather_interval(an, bb, insn);
    if (is_race_free(an))
        return;
    for (uint32_t i = 0; i < an->access_count; i++)
        if (an->accesses[i]->kind == SSA_PTX)
            an->accesses[i]->imm &= ~(uint64_t)JIT_ACCESS_RACE_FREE;
}

/* ---- The kernel ---- */

/* Other blocks and asynchronous copies write whenever they like. */
static bool has_only_its_own_writers(const struct ssa_program *program)
{
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (insn->kind == SSA_PTX && insn->ptx->async)
                    return false;
    return !program->spec->clustered;
}

void ssa_mark_race_free(struct ssa_program *program)
{
    struct ssa_func *func = program->funcs[0];
    struct analysis an = {func, program->arena, jit_block_threads(program->spec), .budget = BUDGET};
    uint32_t access_count = 0;
    if (!has_only_its_own_writers(program))
        return;
    ssa_foreach_bb (bb, func) {
        bb->mark = 0;
        ssa_foreach_insn (insn, bb) {
            access_count += may_use_shared(insn);
            if (may_use_shared(insn) && insn->kind == SSA_PTX && insn->ptx->space == PTX_SHARED)
                insn->imm |= JIT_ACCESS_RACE_FREE;
        }
    }
    an.contents = ARENA_NEW(an.arena, const struct ssa_contents *, func->value_count);
    an.accesses = ARENA_NEW(an.arena, struct ssa_insn *, access_count + 1);
    an.pending = ARENA_NEW(an.arena, struct ssa_bb *, func->bb_count);
    judge_interval(&an, func->bbs[0], func->bbs[0]->first);
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (is_boundary(insn))
                judge_interval(&an, bb, insn->next);
}
