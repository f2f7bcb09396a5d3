/* Finds the pairs of pointer parameters that, if they were equal, would lay a block's output on
 * what other blocks read, as in `product(matrix, x, x)`. On a card the blocks that are resident
 * together read long before any of them writes. A launch with such a pair equal therefore gets code
 * of its own, which waits before it stores; see emu/exec/wave.c.
 *
 * A few blocks get a dry run with all parameters equal. `y[i] += x[i]`, or a row that one block
 * reads and then rewrites, shows no overlap, and so costs nothing when it runs in place. */
#include "jit/ssa/dry_run.h"
#include "jit/ssa/races.h"

#include <stdlib.h>

enum { BUDGET = 1 << 18, MOST_ROUNDS = 4, GRID_SIZE = 4 };
/* The blocks that take part are a row along x, and the first one's neighbours along y and z. Their
 * first and last warps stand for them. */
enum { NEXT_IN_Y = GRID_SIZE, NEXT_IN_Z, BLOCK_COUNT, BLOCK_THREADS = 2 * JIT_LANES };

struct span {
    uint64_t begin, end;
};

struct spans {
    struct span *items;
    uint32_t count;
};

/* What each block does through one pointer. */
struct footprint {
    struct spans loads[BLOCK_COUNT], stores[BLOCK_COUNT];
};

struct finder {
    struct ssa_dry_run run;
    const struct ssa_origins *origins;
    struct footprint *footprints; /* by origin */
    uint64_t flags;
};

static uint64_t parameters_behind(const struct ssa_origins *origins, const struct ssa_func *func,
                                  const struct ssa_insn *insn)
{
    return ssa_may_access(insn, PTX_GLOBAL)
               ? ssa_origins_of(origins, func, insn) & ~SSA_OTHER_ORIGIN
               : 0;
}

/* ---- Footprints ---- */

static bool watches(const struct ssa_dry_run *run, const struct ssa_func *func,
                    const struct ssa_insn *insn)
{
    return parameters_behind(((const struct finder *)run)->origins, func, insn);
}

static void add_span(struct arena *arena, struct spans *spans, struct span span)
{
    struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (!last || span.begin < last->begin || span.begin > last->end)
        ARENA_PUSH(arena, spans->items, spans->count, span);
    else if (span.end > last->end)
        last->end = span.end;
}

static void visit(struct ssa_dry_run *run, struct ssa_func *func, struct ssa_insn *insn,
                  const struct ssa_contents *addresses)
{
    const struct finder *finder = (struct finder *)run;
    for (uint64_t set = parameters_behind(finder->origins, func, insn); set; set &= set - 1) {
        struct footprint *footprint = &finder->footprints[__builtin_ctzll(set)];
        struct spans *spans = ssa_is_load(insn) ? footprint->loads : footprint->stores;
        uint32_t bytes = ssa_access_bytes(insn);
        for (uint32_t i = 0; i < run->thread_count; i++) {
            uint64_t address = ssa_contents_at(addresses, i);
            if (ssa_thread_set_has(&run->active, i) && address != SSA_UNKNOWN)
                add_span(run->program->arena, &spans[i / BLOCK_THREADS],
                         (struct span){address, address + bytes});
        }
    }
}

static int by_begin(const void *a, const void *b)
{
    uint64_t x = ((const struct span *)a)->begin;
    uint64_t y = ((const struct span *)b)->begin;
    return (x > y) - (x < y);
}

static void sort_spans(const struct spans *spans)
{
    for (unsigned block = 0; block < BLOCK_COUNT; block++)
        if (spans[block].count > 1)
            qsort(spans[block].items, spans[block].count, sizeof(struct span), by_begin);
}

static bool intersect(struct spans x, struct spans y)
{
    for (uint32_t i = 0, j = 0; i < x.count && j < y.count;) {
        if (x.items[i].end <= y.items[j].begin)
            i++;
        else if (y.items[j].end <= x.items[i].begin)
            j++;
        else
            return true;
    }
    return false;
}

/* ---- Overlaps ---- */

/* If not, the samples have made nonsense of the kernel, or it has no use for that axis. */
static bool have_own_outputs(const struct footprint *output, unsigned a, unsigned b)
{
    return output->stores[a].count && output->stores[b].count &&
           !intersect(output->stores[a], output->stores[b]);
}

/* What two blocks both read may be a third one's output. */
static bool share_input(const struct footprint *input, const struct footprint *output, unsigned a,
                        unsigned b)
{
    return have_own_outputs(output, a, b) && (intersect(input->loads[a], input->loads[b]) ||
                                              intersect(input->loads[a], output->stores[b]) ||
                                              intersect(input->loads[b], output->stores[a]));
}

/* As in a transposition. Equal samples for the strides of two axes give less than this. */
static bool change_places(const struct footprint *input, const struct footprint *output, unsigned a,
                          unsigned b)
{
    return have_own_outputs(output, a, b) && intersect(input->loads[a], output->stores[b]) &&
           intersect(input->loads[b], output->stores[a]);
}

static uint32_t axes_of_overlap(const struct footprint *input, const struct footprint *output)
{
    bool along_x = change_places(input, output, 1, NEXT_IN_Y);
    for (unsigned a = 0; a < GRID_SIZE; a++)
        for (unsigned b = a + 1; b < GRID_SIZE; b++)
            along_x |= share_input(input, output, a, b);
    return along_x | share_input(input, output, 0, NEXT_IN_Y) << 1 |
           share_input(input, output, 0, NEXT_IN_Z) << 2;
}

static void note_overlap(struct jit_overlaps *overlaps, struct jit_overlap found)
{
    uint32_t i = 0;
    while (i < overlaps->count &&
           (overlaps->pairs[i].input != found.input || overlaps->pairs[i].output != found.output))
        i++;
    if (i < overlaps->count)
        overlaps->pairs[i].axes |= found.axes;
    else if (found.axes && i < JIT_MOST_OVERLAPS)
        overlaps->pairs[overlaps->count++] = found;
}

/* A loop on a flag, as in a scan's look-back or a grid's barrier, shows that the blocks keep an
 * order of their own. Returns the origins of the integers that are read in that way. */
static uint64_t find_flags(const struct ssa_program *program, const struct ssa_origins *origins)
{
    uint64_t flags = 0;
    for (uint32_t i = 0; i < program->func_count && program->polls; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                if (bb->loop && ssa_is_load(insn) && insn->ptx->space != PTX_SHARED &&
                    ssa_is_strong(insn) && !ptx_type_is_float(insn->ptx->types[0]))
                    flags |= ssa_origins_of(origins, program->funcs[i], insn);
    return flags;
}

static void dry_run_with(struct finder *finder, uint64_t sample)
{
    const struct ssa_origins *origins = finder->origins;
    finder->footprints = ARENA_NEW(finder->run.program->arena, struct footprint, origins->count);
    finder->run.sample = sample;
    finder->run.budget = BUDGET;
    ssa_execute_dry_run(&finder->run);
    for (uint32_t i = 0; i < origins->count; i++) {
        sort_spans(finder->footprints[i].loads);
        sort_spans(finder->footprints[i].stores);
    }
    for (uint32_t out = 0; out < origins->count; out++) {
        for (uint32_t in = 0; in < origins->count; in++) {
            if (in == out || (finder->flags & ~(UINT64_C(1) << in)))
                continue;
            uint32_t axes = axes_of_overlap(&finder->footprints[in], &finder->footprints[out]);
            note_overlap(&finder->run.program->overlaps,
                         (struct jit_overlap){origins->words[in], origins->words[out], axes});
        }
    }
}

static struct ssa_thread thread_at(uint32_t index, uint32_t block_size)
{
    uint32_t block = index / BLOCK_THREADS;
    uint32_t first = index % BLOCK_THREADS < JIT_LANES ? 0 : (block_size - 1) & -JIT_LANES;
    uint32_t thread = first + index % JIT_LANES;
    return (struct ssa_thread){
        thread < block_size ? thread : block_size - 1,
        {block < GRID_SIZE ? block : 0, block == NEXT_IN_Y, block == NEXT_IN_Z}};
}

/* With sizes of two blocks, an index that counts from the end stays among the blocks of the dry
 * run. The larger sample leaves work for all of them where a thread takes many items. */
void ssa_find_overlaps(struct ssa_program *program, const struct ssa_origins *origins)
{
    if (origins->count < 2 || ssa_switched_off(program, DEBUG_NO_WAVES))
        return;
    uint64_t block_size = ssa_block_threads(program);
    struct ssa_thread threads[BLOCK_COUNT * BLOCK_THREADS];
    for (uint32_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = thread_at(i, (uint32_t)block_size);
    struct finder finder = {.run = {.program = program,
                                    .threads = threads,
                                    .thread_count = COUNT_OF(threads),
                                    .grid_size = GRID_SIZE,
                                    .most_rounds = MOST_ROUNDS,
                                    .watches = watches,
                                    .visit = visit},
                            .origins = origins,
                            .flags = find_flags(program, origins)};
    dry_run_with(&finder, 2 * block_size);
    dry_run_with(&finder, 64 * (block_size < JIT_LANES ? JIT_LANES : block_size));
}

/* ---- The code for a launch that has such a pair equal ---- */

void ssa_hold_outputs(struct ssa_program *program, const struct ssa_origins *origins)
{
    uint64_t held = 0;
    for (uint32_t i = 0; i < origins->count; i++)
        held |= (program->spec->held_outputs >> origins->words[i] % 64 & 1) << i;
    for (uint32_t i = 0; i < program->func_count && held; i++) {
        struct ssa_func *func = program->funcs[i];
        ssa_foreach_bb (bb, func) {
            bool has_waited = false;
            ssa_foreach_insn (insn, bb) {
                if (has_waited || ssa_is_load(insn) ||
                    !(parameters_behind(origins, func, insn) & held))
                    continue;
                ssa_call_routine(ssa_before(func, insn), "hw_await_wave", NULL, 0);
                has_waited = true;
            }
        }
    }
}
