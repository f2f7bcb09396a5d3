/* Replaces a pure instruction by an equal one that dominates it.
 *
 * A table keeps the latest of each kind. The blocks are in an order in which a dominator's blocks
 * follow it, so an earlier one is seldom missed. */
#include "jit/passes/passes.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const struct lane_insn *insn)
{
    uint64_t hash = mix(insn->op | insn->flags << 8 | (uint64_t)insn->dst->type << 24, insn->imm);
    for (unsigned i = 0; i < insn->src_count; i++)
        hash = mix(hash, insn->src[i]->id);
    for (unsigned i = 0; insn->op == LANE_SHUFFLE && i < lane_table_length(insn); i += 4)
        hash = mix(hash, insn->table[i]);
    return hash;
}

static bool are_equal(const struct lane_insn *a, const struct lane_insn *b)
{
    if (a->op != b->op || a->flags != b->flags || a->imm != b->imm ||
        a->dst->type != b->dst->type || a->src_count != b->src_count)
        return false;
    for (unsigned i = 0; i < a->src_count; i++)
        if (a->src[i] != b->src[i])
            return false;
    if (a->op == LANE_SHUFFLE)
        return memcmp(a->table, b->table, lane_table_length(a) * sizeof *a->table) == 0;
    return a->name == b->name;
}

void lane_share_subexpressions(struct lane_func *func)
{
    struct arena *arena = func->program->arena;
    const struct lane_node *nodes = lane_analyze_graph(func);
    struct lane_value **replacements = ARENA_NEW(arena, struct lane_value *, func->value_count);
    uint64_t capacity = UINT64_C(2)
                        << (63 - __builtin_clzll(func->value_count + func->value_count / 2 + 1));
    struct lane_insn **table = ARENA_NEW(arena, struct lane_insn *, capacity);
    lane_foreach_bb (bb, func) {
        struct lane_insn *previous = NULL;
        lane_foreach_insn (insn, bb) {
            for (unsigned i = 0; i < insn->src_count; i++)
                if (replacements[insn->src[i]->id])
                    insn->src[i] = replacements[insn->src[i]->id];
            if (lane_is_pure(insn) && insn->dst_count == 1) {
                uint64_t at = hash_of(insn) & (capacity - 1);
                while (table[at] && !are_equal(table[at], insn))
                    at = (at + 1) & (capacity - 1);
                if (table[at] && lane_dominates(&nodes[table[at]->bb->id], &nodes[bb->id])) {
                    replacements[insn->dst->id] = table[at]->dst;
                    lane_remove(previous, insn);
                    continue;
                }
                table[at] = insn;
            }
            previous = insn;
        }
    }
}
