/* Gives each warp a record in memory for the values and variables that pass from one sweep to
 * another, which are its *items*.
 *
 * A value is stored where it is defined, and loaded where another sweep uses it. Places are given
 * out as registers are, by Chaitin's method: items that are copied to each other share a place
 * unless both are alive with different contents. So a sum that a loop carries past its barriers is
 * loaded and stored once on each turn, and never moved. */
#include "jit/passes/sweeps/sweeps.h"

#include "jit/passes/passes.h"

#include <string.h>

enum { NO_ITEM, SMALLEST_PLACE = 8 };

struct item {
    const struct lane_value *value;
    uint32_t leader; /* of the items that share its place */
    uint32_t offset;
    bool is_kept; /* it is alive at the start of some sweep */
    /* For the basic block or the sweep in hand, if `where` names that. */
    struct lane_value *stand_in;
    const void *where;
};

struct state {
    struct plan *plan;
    struct lane_func *func;
    uint32_t *item_of; /* by value; the first item is not used */
    uint32_t value_count;
    struct item *items;
    uint32_t count, words; /* in a set of items */
    uint64_t *live_in;     /* a set for each position */
    uint64_t *conflicts;   /* a set for each item */
    struct lane_insn **insns;
    uint32_t record_bytes;
    struct lane_value *record; /* its address, in the sweep in hand */
};

/* ---- Sets of items ---- */

static bool has(const uint64_t *set, uint32_t item)
{
    return set[item / 64] >> item % 64 & 1;
}

static void include(uint64_t *set, uint32_t item, bool is_in)
{
    set[item / 64] = (set[item / 64] & ~(1ULL << item % 64)) | (uint64_t)is_in << item % 64;
}

static void unite(const struct state *s, uint64_t *set, const uint64_t *other)
{
    for (uint32_t i = 0; i < s->words; i++)
        set[i] |= other[i];
}

#define foreach_member(item, s, set)                                                          \
    for (uint32_t item##_word = 0; item##_word < (s)->words; item##_word++)                   \
        for (uint64_t item##_left = (set)[item##_word], (item);                               \
             item##_left && ((item) = 64 * item##_word + __builtin_ctzll(item##_left), true); \
             item##_left &= item##_left - 1)

static uint64_t *conflicts_of(const struct state *s, uint32_t item)
{
    return s->conflicts + (size_t)item * s->words;
}

static uint64_t *live_into(const struct state *s, uint32_t position)
{
    return s->live_in + (size_t)position * s->words;
}

/* ---- Items and their lives ---- */

static uint32_t item_of(const struct state *s, const struct lane_value *value)
{
    return value->id < s->value_count ? s->item_of[value->id] : NO_ITEM;
}

static bool is_foreign(const struct state *s, const struct lane_value *value,
                       const struct lane_bb *bb)
{
    return !sweeps_is_common(s->plan, value) &&
           s->plan->sweep_at[value->def->bb->id] != s->plan->sweep_at[bb->id];
}

static void find_items(struct state *s)
{
    struct arena *arena = s->func->program->arena;
    ARENA_PUSH(arena, s->items, s->count, (struct item){0});
    lane_foreach_bb (bb, s->func) {
        lane_foreach_insn (insn, bb) {
            for (unsigned i = 0; i < insn->src_count; i++) {
                const struct lane_value *value = insn->src[i];
                if (!is_foreign(s, value, bb) || s->item_of[value->id])
                    continue;
                struct item item = {.value = value, .leader = s->item_of[value->id] = s->count};
                ARENA_PUSH(arena, s->items, s->count, item);
            }
        }
    }
}

/* If the instruction copies one item to another, sets those. */
static bool is_copy(const struct state *s, const struct lane_insn *insn, uint32_t *to,
                    uint32_t *from)
{
    if (insn->op != LANE_GET && insn->op != LANE_SET)
        return false;
    *to = item_of(s, insn->op == LANE_GET ? insn->dst : insn->src[0]);
    *from = item_of(s, insn->src[insn->op == LANE_SET]);
    return *to && *from;
}

static void note_write(struct state *s, const struct lane_insn *insn, uint32_t item, uint64_t *live)
{
    uint32_t to = NO_ITEM;
    uint32_t from = NO_ITEM;
    include(live, item, false);
    if (!item || !s->conflicts || insn->op == LANE_VAR)
        return;
    is_copy(s, insn, &to, &from);
    foreach_member (other, s, live) {
        if (other != from) {
            include(conflicts_of(s, item), other, true);
            include(conflicts_of(s, other), item, true);
        }
    }
}

/* Walks backwards, and leaves in `live` what is alive at the block's start. */
static void walk_lives(struct state *s, const struct lane_bb *bb, uint64_t *live)
{
    memset(live, 0, s->words * sizeof *live);
    for (unsigned i = 0; i < lane_succ_count(bb); i++)
        unite(s, live, live_into(s, bb->succ[i]->id));
    uint32_t count = 0;
    lane_foreach_insn (insn, bb)
        s->insns[count++] = insn;
    while (count-- > 0) {
        const struct lane_insn *insn = s->insns[count];
        if (insn->op == LANE_SET)
            note_write(s, insn, item_of(s, insn->src[0]), live);
        /* Several results are stored in turn, so each must keep clear of the others. */
        for (unsigned i = 0; i < insn->dst_count; i++)
            include(live, item_of(s, &insn->dst[i]), true);
        include(live, NO_ITEM, false);
        for (unsigned i = 0; i < insn->dst_count; i++)
            note_write(s, insn, item_of(s, &insn->dst[i]), live);
        for (unsigned i = insn->op == LANE_SET; i < insn->src_count; i++)
            if (item_of(s, insn->src[i]) &&
                (insn->op == LANE_GET || is_foreign(s, insn->src[i], bb)))
                include(live, item_of(s, insn->src[i]), true);
    }
}

static void find_lives(struct state *s)
{
    struct arena *arena = s->func->program->arena;
    uint64_t *live = ARENA_NEW(arena, uint64_t, s->words);
    s->live_in = ARENA_NEW(arena, uint64_t, (size_t)s->words * s->func->bb_count);
    s->insns = ARENA_NEW(arena, struct lane_insn *, lane_insn_count(s->func));
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = s->func->bb_count; id-- > 1;) {
            walk_lives(s, s->func->bbs[id], live);
            changed |= memcmp(live, live_into(s, id), s->words * sizeof *live) != 0;
            memcpy(live_into(s, id), live, s->words * sizeof *live);
        }
    }
    s->conflicts = ARENA_NEW(arena, uint64_t, (size_t)s->words * s->count);
    lane_foreach_bb (bb, s->func)
        walk_lives(s, bb, live);
    for (uint32_t i = 0; i < s->plan->sweep_count; i++)
        foreach_member (item, s, live_into(s, s->plan->sweeps[i].first))
            s->items[item].is_kept = true;
}

/* ---- Places ---- */

static uint32_t leader_of(struct state *s, uint32_t item)
{
    while (s->items[item].leader != item)
        item = s->items[item].leader = s->items[s->items[item].leader].leader;
    return item;
}

/* A predicate becomes a word. */
static lane_type type_in_memory(lane_type type)
{
    return lane_scalar(type) == LANE_I1 ? LANE_I32 : type;
}

static uint32_t bytes_of(const struct item *item)
{
    uint32_t bytes = lane_bytes(type_in_memory(item->value->type));
    return bytes < SMALLEST_PLACE ? SMALLEST_PLACE : bytes;
}

/* Takes two leaders. */
static bool try_to_share(struct state *s, uint32_t a, uint32_t b)
{
    if (a == b || !s->items[a].is_kept || !s->items[b].is_kept ||
        bytes_of(&s->items[a]) != bytes_of(&s->items[b]) || has(conflicts_of(s, a), b))
        return false;
    s->items[b].leader = a;
    unite(s, conflicts_of(s, a), conflicts_of(s, b));
    foreach_member (other, s, conflicts_of(s, b))
        include(conflicts_of(s, leader_of(s, other)), a, true);
    return true;
}

static void give_places(struct state *s)
{
    uint32_t to;
    uint32_t from;
    lane_foreach_bb (bb, s->func)
        lane_foreach_insn (insn, bb)
            if (is_copy(s, insn, &to, &from))
                try_to_share(s, leader_of(s, to), leader_of(s, from));
    /* The largest come first, and so all are aligned. */
    uint32_t *placed = ARENA_NEW(s->func->program->arena, uint32_t, s->count);
    for (uint32_t bytes = LANE_MOST_BYTES; bytes >= SMALLEST_PLACE; bytes /= 2) {
        uint32_t count = 0;
        for (uint32_t i = 1; i < s->count; i++) {
            struct item *item = &s->items[i];
            bool is_done = item->leader != i || !item->is_kept || bytes_of(item) != bytes;
            for (uint32_t k = 0; k < count && !is_done; k++)
                is_done = try_to_share(s, placed[k], i);
            if (is_done)
                continue;
            item->offset = s->record_bytes;
            s->record_bytes += bytes;
            placed[count++] = i;
        }
    }
    if (s->record_bytes > LANE_ALIGNMENT / 2)
        s->record_bytes = (s->record_bytes + LANE_ALIGNMENT - 1) & -(uint32_t)LANE_ALIGNMENT;
}

/* ---- Loads and stores ---- */

static struct lane_value *place_of(struct state *s, struct lane_cursor *at, uint32_t item)
{
    uint32_t offset = s->items[leader_of(s, item)].offset;
    return offset ? lane_with_number(at, LANE_ADD, s->record, offset) : s->record;
}

static void store(struct state *s, struct lane_cursor *at, uint32_t item, struct lane_value *x)
{
    if (x->type == LANE_I1)
        x = lane_add(at, LANE_PICK, LANE_I32, x, lane_number(s->func, LANE_I32, 1),
                     lane_number(s->func, LANE_I32, 0));
    else if (lane_scalar(x->type) == LANE_I1)
        x = lane_add(at, LANE_BALLOT, LANE_I32, x, NULL, NULL);
    struct lane_value *place = place_of(s, at, item);
    struct lane_value *all = lane_number(s->func, LANE_I32, UINT32_MAX);
    struct lane_insn *insn = lane_varies(x->type)
                                 ? lane_add_effect(at, LANE_STORE_RUNS, all, place, x)
                                 : lane_add_effect(at, LANE_STORE, place, x, NULL);
    insn->imm = lane_varies(x->type) ? lane_bits(x->type) / 8 : 0;
    insn->flags = LANE_PRIVATE;
}

static struct lane_value *load(struct state *s, struct lane_cursor *at, uint32_t item)
{
    lane_type wanted = s->items[item].value->type;
    lane_type type = type_in_memory(wanted);
    struct lane_value *place = place_of(s, at, item);
    struct lane_value *all = lane_number(s->func, LANE_I32, UINT32_MAX);
    struct lane_value *x = lane_varies(type) ? lane_add(at, LANE_LOAD_RUNS, type, all, place, NULL)
                                             : lane_add(at, LANE_LOAD, type, place, NULL, NULL);
    x->def->imm = lane_varies(type) ? lane_bits(type) / 8 : 0;
    x->def->flags = LANE_PRIVATE;
    if (wanted == LANE_I1)
        return lane_with_number(at, LANE_NE, x, 0);
    return type == wanted ? x : lane_add(at, LANE_UNBALLOT, wanted, x, NULL, NULL);
}

/* A variable that carries nothing into any sweep is declared anew in each. */
static struct lane_value *stand_in(struct state *s, struct lane_cursor *at,
                                   struct lane_value *value)
{
    struct item *item = &s->items[item_of(s, value)];
    const struct sweep *sweep = s->plan->sweep_at[at->bb->id];
    bool is_variable = value->def->op == LANE_VAR;
    const void *where = is_variable ? (const void *)sweep : at->bb;
    if (item->where != where) {
        struct lane_cursor top = lane_at_end(s->func, sweep->top);
        item->stand_in =
            is_variable ? lane_variable(&top, value->type) : load(s, at, item_of(s, value));
    }
    item->where = where;
    return item->stand_in;
}

/* `loaded` has, by id, what stands for the result of each `get` that has become a load. */
static void rewrite(struct state *s, struct lane_cursor *at, struct lane_insn *insn,
                    struct lane_value **loaded)
{
    uint32_t to;
    uint32_t from;
    bool of_variable = insn->op == LANE_GET || insn->op == LANE_SET;
    uint32_t variable = of_variable ? item_of(s, insn->src[0]) : NO_ITEM;
    bool is_kept = s->items[variable].is_kept;
    bool is_there = is_copy(s, insn, &to, &from) && leader_of(s, to) == leader_of(s, from) &&
                    (insn->op == LANE_GET || is_foreign(s, insn->src[1], at->bb));
    for (unsigned i = is_kept; i < insn->src_count && !is_there; i++) {
        struct lane_value *value = insn->src[i];
        if (item_of(s, value) && is_foreign(s, value, at->bb))
            insn->src[i] = stand_in(s, at, value);
        else if (value->id < s->value_count && loaded[value->id])
            insn->src[i] = loaded[value->id];
    }
    if (!is_kept)
        at->previous = insn;
    else if (insn->op == LANE_GET)
        loaded[insn->dst->id] = load(s, at, variable);
    else if (!is_there)
        store(s, at, variable, insn->src[1]);
    if (is_kept)
        lane_remove(at->previous, insn);
    for (unsigned i = 0; i < insn->dst_count && insn->op != LANE_VAR && !is_there; i++)
        if (item_of(s, &insn->dst[i]))
            store(s, at, item_of(s, &insn->dst[i]),
                  is_kept ? loaded[insn->dst->id] : &insn->dst[i]);
}

static void rewrite_sweep(struct state *s, struct sweep *sweep, struct lane_value **loaded)
{
    struct lane_cursor at = lane_at_end(s->func, sweep->top);
    struct lane_value *area = lane_add(&at, LANE_SCRATCH, LANE_I64, NULL, NULL, NULL);
    area->def->imm = LANE_STATE_AREA;
    struct lane_value *index =
        lane_field(&at, LANE_OF_WARP, offsetof(struct jit_warp, index), LANE_I32);
    index = lane_add(&at, LANE_ZEXT, LANE_I64, index, NULL, NULL);
    s->record =
        lane_binary(&at, LANE_ADD, area, lane_with_number(&at, LANE_MUL, index, s->record_bytes));
    for (uint32_t id = sweep->first; id < sweep->end; id++) {
        at = (struct lane_cursor){s->func, s->func->bbs[id], NULL};
        lane_walk (insn, at)
            rewrite(s, &at, insn, loaded);
    }
}

void sweeps_keep_state(struct plan *plan)
{
    struct lane_func *func = plan->func;
    struct arena *arena = func->program->arena;
    struct state s = {.plan = plan,
                      .func = func,
                      .item_of = ARENA_NEW(arena, uint32_t, func->value_count),
                      .value_count = func->value_count};
    find_items(&s);
    s.words = s.count / 64 + 1;
    find_lives(&s);
    give_places(&s);
    func->scratch_bytes[LANE_STATE_AREA] = s.record_bytes * plan->most_warps;
    struct lane_value **loaded = ARENA_NEW(arena, struct lane_value *, s.value_count);
    for (uint32_t i = 0; i < plan->sweep_count; i++)
        rewrite_sweep(&s, &plan->sweeps[i], loaded);
}
