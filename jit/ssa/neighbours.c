/* Makes a warp give way before it writes its own cells of shared memory, if another warp may have
 * yet to read them since the last barrier:
 *
 *     value = cell[t - 1];  ...  cell[t] = value;  __syncthreads();
 *
 * A card's warps leave a barrier together, and so all have read before any writes. Ours run one
 * after another. A dry run of the block finds such stores, and leaves alone a tree reduction, a
 * scan between two buffers and whatever else has no race. A store by which several warps write one
 * cell is not of this kind, and may well be inside a lock. */
#include "jit/ssa/dry_run.h"
#include "jit/ssa/races.h"

#include <string.h>

enum { BUDGET = 4 << 20, MOST_ROUNDS = 12, NOWHERE = -1 };
static const char routine[] = "hw_give_way";

/* One load or store of the whole block. */
struct access {
    int32_t *addresses; /* by thread, or NOWHERE */
    int32_t bytes;
    int32_t begin, end; /* the range that holds them all */
};

struct finder {
    struct ssa_dry_run run;
    uint8_t *owners; /* by byte: 1 + the warp that the store in hand writes it from, or 0 */
    uint32_t search; /* marks the history that has been seen for that store */
};

/* An atomic counts as a store. */
static bool may_access_shared(const struct ssa_insn *insn)
{
    static const enum ptx_op atomics[] = {OP_ATOM_BITS, OP_ATOM_INT, OP_ATOM_FLOAT, OP_ATOM_EXCH,
                                          OP_RED_BITS,  OP_RED_INT,  OP_RED_FLOAT};
    for (unsigned i = 0; i < COUNT_OF(atomics); i++)
        if (ssa_is_op(insn, atomics[i]))
            return insn->ptx->space != PTX_GLOBAL;
    return ssa_may_access(insn, PTX_SHARED);
}

/* ---- Kernels that need no dry run ---- */

static bool waits_for_other_warps(const struct ssa_insn *insn)
{
    if (insn->kind == SSA_SERVICE)
        return insn->routine == routine;
    if ((ssa_traits(insn) & ON_MBARRIER) && insn->ptx->wait == PTX_WAIT_POLL)
        return true;
    return ssa_traits(insn) & BLOCKS;
}

/* `has_read` says whether a load may have come since the last barrier. */
static bool may_write_after_reading(const struct ssa_bb *bb, bool *has_read)
{
    ssa_foreach_insn (insn, bb) {
        bool accesses = insn->kind == SSA_CALL || may_access_shared(insn);
        if (accesses && !ssa_is_load(insn) && *has_read)
            return true;
        *has_read |= accesses && (insn->kind == SSA_CALL || ssa_is_load(insn));
        *has_read &= !waits_for_other_warps(insn);
    }
    return false;
}

static bool is_candidate(const struct ssa_func *func)
{
    bool *enters_having_read = ARENA_NEW(func->program->arena, bool, func->bb_count);
    for (bool changed = true; changed;) {
        changed = false;
        ssa_foreach_bb (bb, func) {
            bool has_read = enters_having_read[bb->id];
            if (may_write_after_reading(bb, &has_read))
                return true;
            for (uint32_t i = 0; i < bb->succ_count && has_read; i++) {
                changed |= !enters_having_read[bb->succ[i]->id];
                enters_having_read[bb->succ[i]->id] = true;
            }
        }
    }
    return false;
}

/* ---- The dry run ---- */

static bool watches(const struct ssa_dry_run *run, const struct ssa_func *func,
                    const struct ssa_insn *insn)
{
    (void)run, (void)func;
    return may_access_shared(insn);
}

static struct access *record(const struct ssa_dry_run *run, const struct ssa_insn *insn,
                             const struct ssa_contents *addresses)
{
    struct access *access = ARENA_NEW(run->program->arena, struct access, 1);
    *access = (struct access){ARENA_NEW(run->program->arena, int32_t, run->thread_count),
                              (int32_t)ssa_access_bytes(insn), INT32_MAX, 0};
    for (uint32_t i = 0; i < run->thread_count; i++) {
        uint64_t address = ssa_contents_at(addresses, i);
        address = insn->ptx->space == PTX_SHARED ? (uint32_t)address : address - SSA_SHARED_BASE;
        bool counts = ssa_thread_set_has(&run->active, i) && address < JIT_SHARED_WINDOW / 2;
        int32_t at = access->addresses[i] = counts ? (int32_t)address : NOWHERE;
        if (counts && at < access->begin)
            access->begin = at;
        if (counts && at + access->bytes > access->end)
            access->end = at + access->bytes;
    }
    return access;
}

static bool is_another_warps(const struct finder *finder, const struct access *access,
                             uint32_t thread)
{
    int32_t at = access->addresses[thread];
    for (int32_t k = 0; at != NOWHERE && k < access->bytes; k++)
        if (finder->owners[at + k] && finder->owners[at + k] != 1 + thread / JIT_LANES)
            return true;
    return false;
}

/* Returns false if two warps write one cell. */
static bool note_owners(struct finder *finder, const struct access *store)
{
    for (uint32_t i = 0; i < finder->run.thread_count; i++) {
        if (is_another_warps(finder, store, i))
            return false;
        if (store->addresses[i] != NOWHERE)
            memset(finder->owners + store->addresses[i], (int)(1 + i / JIT_LANES),
                   (size_t)store->bytes);
    }
    return true;
}

static bool reads_from_others(struct finder *finder, const struct access *load,
                              const struct access *store)
{
    if (load->end <= store->begin || store->end <= load->begin)
        return false;
    finder->run.budget -= finder->run.thread_count;
    for (uint32_t i = 0; i < finder->run.thread_count; i++)
        if (is_another_warps(finder, load, i))
            return true;
    return false;
}

/* A long stretch without barriers has many pairs of accesses, so an overdrawn budget ends this. */
static bool others_have_read(struct finder *finder, struct ssa_history *history,
                             const struct access *store)
{
    for (; history && history->mark != finder->search && finder->run.budget-- > -BUDGET;
         history = history->earlier[0]) {
        history->mark = finder->search;
        if (history->event ? reads_from_others(finder, history->event, store)
                           : others_have_read(finder, history->earlier[1], store))
            return true;
    }
    return false;
}

static bool must_give_way(struct finder *finder, const struct access *store)
{
    finder->search++;
    bool must = note_owners(finder, store) && others_have_read(finder, finder->run.history, store);
    if (store->end)
        memset(finder->owners + store->begin, 0, (size_t)(store->end - store->begin));
    return must;
}

static void visit(struct ssa_dry_run *run, struct ssa_func *func, struct ssa_insn *insn,
                  const struct ssa_contents *addresses)
{
    if (!addresses) {
        run->history = waits_for_other_warps(insn) ? NULL : run->history;
    } else if (ssa_is_load(insn)) {
        struct ssa_history *latest = ARENA_NEW(run->program->arena, struct ssa_history, 1);
        *latest =
            (struct ssa_history){.event = record(run, insn, addresses), .earlier = {run->history}};
        run->history = latest;
    } else if (run->history && must_give_way((struct finder *)run, record(run, insn, addresses))) {
        ssa_call_routine(ssa_before(func, insn), routine, NULL, 0);
        run->history = NULL;
    }
}

/* The scheduler lets the warps at the earliest place go on first. */
static void number_places(const struct ssa_program *program)
{
    uint64_t place = 0;
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (insn->kind == SSA_SERVICE && insn->routine == routine)
                    insn->imm = ++place;
}

/* An input may be a size or a distance. So all are first as large as the block, and then each in
 * turn is 1. */
static void dry_run_block(struct ssa_program *program)
{
    uint32_t block_size = ssa_block_threads(program);
    struct ssa_thread *threads = ARENA_NEW(program->arena, struct ssa_thread, block_size);
    for (uint32_t i = 0; i < block_size; i++)
        threads[i].index = i;
    struct finder finder = {.run = {.program = program,
                                    .threads = threads,
                                    .thread_count = block_size,
                                    .most_rounds = MOST_ROUNDS,
                                    .sample = block_size,
                                    .budget = BUDGET,
                                    .watches = watches,
                                    .visit = visit},
                            .owners = ARENA_NEW(program->arena, uint8_t, JIT_SHARED_WINDOW)};
    for (; finder.run.small_input <= finder.run.input_count && finder.run.budget > -BUDGET;
         finder.run.small_input++)
        ssa_execute_dry_run(&finder.run);
}

void ssa_order_neighbours(struct ssa_program *program)
{
    uint32_t block_size = ssa_block_threads(program);
    if (program->straight || !program->kernel->shared_count || block_size <= JIT_LANES ||
        block_size > SSA_MOST_DRY_THREADS || ssa_switched_off(program, DEBUG_NO_GIVING_WAY))
        return;
    bool has_candidate = false;
    for (uint32_t i = 0; i < program->func_count && !has_candidate; i++)
        has_candidate = is_candidate(program->funcs[i]);
    if (!has_candidate)
        return;
    dry_run_block(program);
    number_places(program);
}
