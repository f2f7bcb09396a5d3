/* Finds a function's dominators and loops, in time that is nearly linear.
 *
 * An edge that leads back goes to a block that dominates its source, so forward edges alone decide
 * the dominators, and one walk in order of position finds them (Cooper, Harvey and Kennedy). */
#include "jit/lanes/lanes.h"

enum { UNKNOWN = UINT32_MAX };

static uint32_t common_dominator(const uint32_t *parents, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (a > b)
            a = parents[a];
        else
            b = parents[b];
    }
    return a;
}

/* A block's dominator is the highest of the common dominators of its neighbouring predecessors.
 * Comparing each predecessor with the dominator so far would climb the same long chain again and
 * again, for a block that many jump to, such as the function's end. */
static uint32_t *find_parents(const struct lane_func *func)
{
    struct arena *arena = func->program->arena;
    uint32_t *parents = ARENA_NEW(arena, uint32_t, func->bb_count);
    uint32_t *previous_preds = ARENA_NEW(arena, uint32_t, func->bb_count);
    for (uint32_t i = 1; i < func->bb_count; i++)
        parents[i] = UNKNOWN;
    lane_foreach_bb (bb, func) {
        for (unsigned i = 0; i < lane_succ_count(bb); i++) {
            uint32_t to = bb->succ[i]->id;
            if (to <= bb->id)
                continue;
            uint32_t meeting = parents[to] == UNKNOWN
                                   ? bb->id
                                   : common_dominator(parents, previous_preds[to], bb->id);
            parents[to] = meeting < parents[to] ? meeting : parents[to];
            previous_preds[to] = bb->id;
        }
    }
    return parents;
}

static void number_tree(const struct lane_func *func, struct lane_node *nodes)
{
    const uint32_t *parents = find_parents(func);
    uint32_t *sizes = ARENA_NEW(func->program->arena, uint32_t, func->bb_count);
    for (uint32_t i = func->bb_count; i-- > 1;)
        sizes[parents[i]] += ++sizes[i];
    /* A node's `last` grows as each of its children takes its numbers. */
    for (uint32_t i = 1; i < func->bb_count; i++) {
        nodes[i].first = nodes[i].last = nodes[parents[i]].last + 1;
        nodes[parents[i]].last += sizes[i];
    }
}

/* A loop that starts within another makes that one reach to its own end, so that all loops nest. */
static void find_loops(const struct lane_func *func, struct lane_node *nodes)
{
    lane_foreach_bb (bb, func) {
        for (unsigned i = 0; i < lane_succ_count(bb); i++) {
            if (bb->succ[i]->id <= bb->id) {
                nodes[bb->succ[i]->id].is_header = true;
                nodes[bb->succ[i]->id].loop_end = bb->id;
            }
        }
    }
    uint32_t loop = LANE_NO_LOOP;
    for (uint32_t i = 0; i < func->bb_count; i++) {
        struct lane_node *node = &nodes[i];
        while (loop != LANE_NO_LOOP && nodes[loop].loop_end < i)
            loop = nodes[loop].outer;
        node->outer = loop;
        node->depth = (loop == LANE_NO_LOOP ? 0 : nodes[loop].depth) + node->is_header;
        if (!node->is_header)
            continue;
        for (; loop != LANE_NO_LOOP && nodes[loop].loop_end < node->loop_end;
             loop = nodes[loop].outer)
            nodes[loop].loop_end = node->loop_end;
        loop = i;
    }
}

struct lane_node *lane_analyze_graph(const struct lane_func *func)
{
    struct lane_node *nodes = ARENA_NEW(func->program->arena, struct lane_node, func->bb_count);
    number_tree(func, nodes);
    find_loops(func, nodes);
    return nodes;
}
