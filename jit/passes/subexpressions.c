/* Replaces a pure instruction by an equal one that dominates it.
 *
 * A table keeps the latest of each kind. The blocks are in an order in which a dominator's blocks
 * follow it, so an earlier one is seldom missed.
 *
 * Likewise a `get` gives way to what its variable is known to hold: from earlier in its block, or
 * from the variable's only `set`, if that dominates it. */
#include "jit/passes/passes.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const struct lane_insn *insn)
{
    uint64_t hash = mix(insn->op | insn->flags << 8 | (uint64_t)insn->dst->type << 32, insn->imm);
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

struct sharing {
    const struct lane_node *nodes;
    struct lane_insn **table;
    uint64_t capacity;
    struct known {
        struct lane_value *replacement;
        /* Of a variable. */
        const struct lane_insn *last_access;
        uint32_t sets;
    } *values; /* by id */
};

static bool dominates(const struct sharing *s, const struct lane_insn *a, const struct lane_insn *b)
{
    return lane_dominates(&s->nodes[a->bb->id], &s->nodes[b->bb->id]);
}

static struct lane_value *earlier_result(struct sharing *s, struct lane_insn *insn)
{
    uint64_t at = hash_of(insn) & (s->capacity - 1);
    while (s->table[at] && !are_equal(s->table[at], insn))
        at = (at + 1) & (s->capacity - 1);
    if (s->table[at] && dominates(s, s->table[at], insn))
        return s->table[at]->dst;
    s->table[at] = insn;
    return NULL;
}

/* A vector leaves its loop by a variable, so that a sweep stores it once and not on each turn. */
static bool leaves_loop(const struct sharing *s, const struct lane_value *value,
                        const struct lane_insn *use)
{
    if (!value->def || !lane_varies(value->type))
        return false;
    uint32_t position = value->def->bb->id;
    uint32_t header = s->nodes[position].is_header ? position : s->nodes[position].outer;
    return header != LANE_NO_LOOP && s->nodes[header].loop_end < use->bb->id;
}

static struct lane_value *known_content(struct sharing *s, const struct lane_insn *insn)
{
    struct known *variable = &s->values[insn->src[0]->id];
    const struct lane_insn *last = variable->last_access;
    if (insn->op == LANE_GET && last &&
        (last->bb == insn->bb || (last->op == LANE_SET && variable->sets == 1 &&
                                  dominates(s, last, insn) && !leaves_loop(s, last->src[1], insn))))
        return last->op == LANE_SET ? last->src[1] : last->dst;
    variable->last_access = insn;
    return NULL;
}

static void replace_sources(struct sharing *s, struct lane_insn *insn)
{
    for (unsigned i = 0; i < insn->src_count; i++)
        if (s->values[insn->src[i]->id].replacement)
            insn->src[i] = s->values[insn->src[i]->id].replacement;
}

void lane_share_subexpressions(struct lane_func *func)
{
    struct arena *arena = func->program->arena;
    struct sharing s = {.nodes = lane_analyze_graph(func),
                        .capacity = UINT64_C(2) << (63 - __builtin_clzll(func->value_count + 1)),
                        .values = ARENA_NEW(arena, struct known, func->value_count)};
    s.table = ARENA_NEW(arena, struct lane_insn *, s.capacity);
    lane_foreach_bb (bb, func)
        lane_foreach_insn (insn, bb)
            if (insn->op == LANE_SET)
                s.values[insn->src[0]->id].sets++;
    lane_foreach_bb (bb, func) {
        struct lane_insn *previous = NULL;
        lane_foreach_insn (insn, bb) {
            replace_sources(&s, insn);
            struct lane_value *same =
                insn->op == LANE_GET || insn->op == LANE_SET ? known_content(&s, insn)
                : lane_is_pure(insn) && insn->dst_count == 1 ? earlier_result(&s, insn)
                                                             : NULL;
            /* A constant is left to LLVM, since `apply` could not take it. */
            if (same && same->def) {
                s.values[insn->dst->id].replacement = same;
                lane_remove(previous, insn);
            } else {
                previous = insn;
            }
        }
    }
}
