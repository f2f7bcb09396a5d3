/* Cuts a long function into regions, each of which LLVM compiles as a function of its own.
 *
 * Several of LLVM's passes take more than linear time in a function's length, so this makes the
 * time to compile linear. A value that crosses a cut goes through memory, which costs little: in so
 * long a function it would have been spilled anyway. A cut falls in as few loops as it can, and
 * among those places where the fewest jumps cross it. */
#include "jit/passes/passes.h"

/* In lane instructions. A function is left whole if one region could hold it. */
enum { SHORTEST_REGION = 700, LONGEST_REGION = 2100 };

/* By position: what a cut before that block would cost. */
static uint64_t *weigh_cuts(const struct lane_func *func)
{
    const struct lane_node *nodes = lane_analyze_graph(func);
    uint64_t *costs = ARENA_NEW(func->program->arena, uint64_t, func->bb_count + 1);
    lane_foreach_bb (bb, func) {
        for (unsigned i = 0; i < lane_succ_count(bb); i++) {
            if (bb->succ[i]->id > bb->id) {
                costs[bb->id + 1]++;
                costs[bb->succ[i]->id + 1]--;
            }
        }
    }
    for (uint32_t id = 1; id < func->bb_count; id++)
        costs[id] += costs[id - 1];
    for (uint32_t id = 1; id < func->bb_count; id++)
        costs[id] += (uint64_t)(nodes[id].depth - nodes[id].is_header) << 32;
    return costs;
}

void lane_cut_regions(struct lane_func *func)
{
    uint32_t *starts = ARENA_NEW(func->program->arena, uint32_t, func->bb_count);
    uint32_t length = 0;
    lane_foreach_bb (bb, func) {
        starts[bb->id] = length;
        lane_foreach_insn (insn, bb)
            length++;
    }
    /* A debugger should see one frame for one call. */
    if (length <= LONGEST_REGION || func->program->place_count)
        return;
    const uint64_t *costs = weigh_cuts(func);
    for (uint32_t first = 0, best = 0; length - starts[first] > LONGEST_REGION; first = best) {
        for (uint32_t id = first + 1; id < func->bb_count; id++) {
            uint32_t size = starts[id] - starts[first];
            if (size > LONGEST_REGION && best > first)
                break;
            if (size >= SHORTEST_REGION && (best == first || costs[id] <= costs[best]))
                best = id;
        }
        if (best == first)
            return;
        func->bbs[best]->starts_region = true;
    }
}
