/* Gives any flow graph the form that masked code needs: loops as struct ssa_loop describes them,
 * and blocks in an order in which every edge but a latch's leads forward and each block's
 * descendants follow it directly. Runs before SSA. */
#include "jit/ssa/ssa.h"

#include <assert.h>

struct bbs {
    struct ssa_bb **items;
    uint32_t count;
};

static void push(struct ssa_func *func, struct bbs *list, struct ssa_bb *bb)
{
    ARENA_PUSH(func->program->arena, list->items, list->count, bb);
}

/* ---- Tidying ---- */

/* `written` tells, by id, which blocks set a register. */
static bool is_idle(const struct ssa_bb *bb, const bool *written)
{
    for (const struct ssa_insn *insn = bb->first; insn; insn = insn->next)
        if (insn->kind != SSA_READ || bb->end != SSA_EXIT)
            return false;
    return bb->end == SSA_EXIT || !written[bb->id];
}

static struct ssa_bb *skip_idle(struct ssa_bb *bb, const bool *written)
{
    enum { LONGEST_CHAIN = 64 }; /* which also ends an empty loop */
    for (int i = 0; i < LONGEST_CHAIN && bb->end == SSA_JUMP && is_idle(bb, written); i++)
        bb = bb->succ[0];
    return bb;
}

/* Lanes that branch to a bare exit leave at once, so that no barrier has to wait for them. */
static void shorten_edges(struct ssa_bb *bb, const bool *written)
{
    for (uint32_t i = 0; i < bb->succ_count; i++)
        bb->succ[i] = skip_idle(bb->succ[i], written);
    if (bb->end == SSA_BRANCH && bb->succ[0] == bb->succ[1]) {
        bb->end = SSA_JUMP;
        bb->cond = NULL;
        bb->succ_count = 1;
    }
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        if (bb->succ[i]->end != SSA_EXIT || !is_idle(bb->succ[i], written))
            continue;
        bb->end = bb->end == SSA_JUMP ? SSA_EXIT : SSA_EXIT_IF;
        bb->exit_when = i == 0;
        bb->succ[0] = bb->succ[1 - i];
        bb->succ_count--;
        break;
    }
}

/* Whether a random schedule runs the other side of the block's branch first. Consecutive
 * branch orders differ at every branch. */
static uint32_t flips(const struct ssa_func *func, const struct ssa_bb *bb)
{
    uint32_t order = func->program->spec->branch_order;
    uint64_t hash = ((uint64_t)bb->id + 1) * 0x9e3779b97f4a7c15U * ((order - 1) | 1);
    return order && bb->succ_count == 2 ? (uint32_t)(hash >> 63 ^ order) & 1 : 0;
}

static void visit(struct ssa_func *func, struct ssa_bb *bb, bool *seen, struct bbs *postorder)
{
    seen[bb->id] = true;
    /* nvcc branches over the code that comes first, and this keeps it first. */
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        struct ssa_bb *next = bb->succ[i ^ flips(func, bb)];
        if (!seen[next->id])
            visit(func, next, seen, postorder);
    }
    push(func, postorder, bb);
}

/* Keeps the blocks that can be reached, in reverse postorder. The others get the id UINT32_MAX. */
static void order_reachable(struct ssa_func *func)
{
    struct bbs postorder = {0};
    visit(func, func->bbs[0], ARENA_NEW(func->program->arena, bool, func->bb_count), &postorder);
    ssa_foreach_bb (bb, func) {
        bb->id = UINT32_MAX;
        bb->pred_count = 0;
    }
    func->bb_count = postorder.count;
    for (uint32_t i = 0; i < func->bb_count; i++) {
        struct ssa_bb *bb = postorder.items[func->bb_count - 1 - i];
        func->bbs[i] = bb;
        bb->id = i;
        for (uint32_t edge = 0; edge < bb->succ_count; edge++)
            ARENA_PUSH(func->program->arena, bb->succ[edge]->preds, bb->succ[edge]->pred_count, bb);
    }
}

static void tidy(struct ssa_func *func)
{
    bool *written = ARENA_NEW(func->program->arena, bool, func->bb_count);
    for (const struct ssa_register *reg = func->registers; reg; reg = reg->next)
        for (uint32_t i = 0; i < reg->write_count; i++)
            written[reg->writes[i].bb->id] = true;
    for (uint32_t i = func->bb_count; i-- > 0;)
        shorten_edges(func->bbs[i], written);
    order_reachable(func);
}

/* ---- Loops ---- */

/* Tarjan's search for cycles among the blocks of `loop`, without the edges to its header. */
struct search {
    struct ssa_func *func;
    struct ssa_loop *loop;
    uint32_t clock; /* for `mark`, which is 0 before a visit and UINT32_MAX once in a component */
    struct bbs stack, *cycles;
    uint32_t cycle_count;
};

static uint32_t find_cycles(struct search *s, struct ssa_bb *bb)
{
    uint32_t lowest = bb->mark = ++s->clock;
    uint32_t depth = s->stack.count;
    bool loops_on_itself = false;
    push(s->func, &s->stack, bb);
    for (uint32_t i = 0; i < bb->succ_count; i++) {
        struct ssa_bb *next = bb->succ[i];
        if (next->loop != s->loop || ssa_is_header(next))
            continue;
        uint32_t reached = next->mark ? next->mark : find_cycles(s, next);
        lowest = reached < lowest ? reached : lowest;
        loops_on_itself |= next == bb;
    }
    if (lowest != bb->mark)
        return lowest;

    struct bbs component = {0};
    for (; s->stack.count > depth; s->stack.count--) {
        push(s->func, &component, s->stack.items[s->stack.count - 1]);
        s->stack.items[s->stack.count - 1]->mark = UINT32_MAX;
    }
    if (component.count > 1 || loops_on_itself)
        ARENA_PUSH(s->func->program->arena, s->cycles, s->cycle_count, component);
    return UINT32_MAX;
}

static struct ssa_bb *add_member(struct ssa_func *func, struct ssa_loop *loop, struct bbs *members)
{
    struct ssa_bb *bb = ssa_new_bb(func);
    bb->loop = loop;
    if (members)
        push(func, members, bb);
    return bb;
}

static unsigned edge_to(const struct ssa_bb *from, const struct ssa_bb *to)
{
    return from->succ[0] == to ? 0 : 1;
}

/* Routes every edge to `entry` through the preheader or the latch. With a `selector`, the edge
 * first notes there which entry it meant. */
static void funnel(struct ssa_func *func, struct ssa_loop *loop, struct bbs *members,
                   struct ssa_bb *entry, struct ssa_register *selector, uint32_t choice)
{
    while (entry->pred_count > 0) {
        struct ssa_bb *pred = entry->preds[entry->pred_count - 1];
        bool inside = pred->loop == loop;
        struct ssa_bb *to = inside ? loop->latch : loop->preheader;
        if (selector) {
            struct ssa_cursor at = {
                .func = func,
                .bb = add_member(func, inside ? loop : loop->parent, inside ? members : NULL)};
            ssa_write(&at, selector, ssa_const(func, PTX_U32, choice));
            ssa_jump(func, at.bb, to);
            to = at.bb;
        }
        ssa_redirect(func, pred, edge_to(pred, entry), to);
    }
}

/* A cycle with several entries gets a header that sends each lane on to the one it meant. */
static struct ssa_bb *add_dispatch(struct ssa_func *func, struct ssa_loop *loop,
                                   struct bbs *members, struct bbs entries,
                                   struct ssa_register *selector)
{
    assert(entries.count > 0);
    struct ssa_bb *next = entries.items[0];
    for (uint32_t i = 1; i < entries.count; i++) {
        struct ssa_cursor at = {.func = func, .bb = add_member(func, loop, members)};
        struct ssa_value *meant =
            ssa_equal(&at, ssa_read(&at, selector), ssa_const(func, PTX_U32, i));
        ssa_branch(func, at.bb, meant, entries.items[i], next);
        next = at.bb;
    }
    return next;
}

static struct ssa_loop *make_loop(struct ssa_func *func, struct ssa_loop *parent,
                                  struct bbs *members)
{
    struct ssa_loop *loop = ARENA_NEW(func->program->arena, struct ssa_loop, 1);
    ARENA_PUSH(func->program->arena, func->loops, func->loop_count, loop);
    loop->parent = parent;
    for (uint32_t i = 0; i < members->count; i++)
        members->items[i]->loop = loop;
    struct bbs entries = {0};
    for (uint32_t i = 0; i < members->count; i++) {
        struct ssa_bb *bb = members->items[i];
        bool entered = false;
        for (uint32_t p = 0; p < bb->pred_count; p++)
            entered |= bb->preds[p]->loop != loop;
        if (entered)
            push(func, &entries, bb);
    }

    loop->preheader = add_member(func, parent, NULL);
    loop->latch = add_member(func, loop, members);
    struct ssa_register *selector = entries.count > 1 ? ssa_new_register(func, PTX_U32) : NULL;
    for (uint32_t i = 0; i < entries.count; i++)
        funnel(func, loop, members, entries.items[i], selector, i);
    loop->header = add_dispatch(func, loop, members, entries, selector);
    ssa_jump(func, loop->preheader, loop->header);
    ssa_jump(func, loop->latch, loop->header);
    return loop;
}

static void find_loops(struct ssa_func *func, struct ssa_loop *loop, struct bbs members)
{
    struct search s = {.func = func, .loop = loop};
    for (uint32_t i = 0; i < members.count; i++)
        members.items[i]->mark = 0;
    find_cycles(&s, loop ? loop->header : func->bbs[0]);
    if (loop)
        loop->innermost = s.cycle_count == 0;
    for (uint32_t i = 0; i < s.cycle_count; i++) {
        struct ssa_loop *inner = make_loop(func, loop, &s.cycles[i]);
        find_loops(func, inner, s.cycles[i]);
    }
}

static bool is_inside(const struct ssa_loop *inner, const struct ssa_loop *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner == outer;
}

static void split_exit_edges(struct ssa_func *func)
{
    for (uint32_t i = 0, count = func->bb_count; i < count; i++) {
        struct ssa_bb *bb = func->bbs[i];
        for (uint32_t edge = 0; edge < bb->succ_count; edge++) {
            struct ssa_bb *to = bb->succ[edge];
            if (is_inside(to->loop, bb->loop) || to->pred_count == 1)
                continue;
            struct ssa_bb *exit = add_member(func, to->loop, NULL);
            ssa_redirect(func, bb, edge, exit);
            ssa_jump(func, exit, to);
        }
    }
}

/* ---- Order ---- */

static struct ssa_bb *common_ancestor(struct ssa_bb *a, struct ssa_bb *b)
{
    while (a != b) {
        if (a->id > b->id)
            a = a->parent;
        else
            b = b->parent;
    }
    return a;
}

/* In reverse postorder, one pass finds the dominators of a graph whose loops have one entry. */
static void find_parents(struct ssa_func *func)
{
    for (uint32_t i = 1; i < func->bb_count; i++) {
        struct ssa_bb *bb = func->bbs[i];
        struct ssa_bb *parent = bb->preds[0];
        for (uint32_t p = 1; p < bb->pred_count && !ssa_is_header(bb); p++)
            parent = common_ancestor(parent, bb->preds[p]);
        while (!is_inside(bb->loop, parent->loop))
            parent = parent->loop->preheader;
        bb->parent = parent;
    }
}

static void order_by_parents(struct ssa_func *func)
{
    uint32_t count = func->bb_count;
    uint32_t *size = ARENA_NEW(func->program->arena, uint32_t, count);
    uint32_t *position = ARENA_NEW(func->program->arena, uint32_t, count);
    uint32_t *next_free = ARENA_NEW(func->program->arena, uint32_t, count);
    struct ssa_bb **ordered = ARENA_NEW(func->program->arena, struct ssa_bb *, count);
    for (uint32_t i = count; i-- > 0;) {
        size[i]++;
        if (i > 0)
            size[func->bbs[i]->parent->id] += size[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0) {
            position[i] = next_free[func->bbs[i]->parent->id];
            next_free[func->bbs[i]->parent->id] += size[i];
        }
        next_free[i] = position[i] + 1;
        ordered[position[i]] = func->bbs[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        func->bbs[i]->id = position[i];
        func->bbs[i]->last_below = position[i] + size[i] - 1;
    }
    func->bbs = ordered;
}

void ssa_structure(struct ssa_func *func)
{
    tidy(func);
    find_loops(func, NULL, (struct bbs){0});
    split_exit_edges(func);
    order_reachable(func);
    find_parents(func);
    order_by_parents(func);
}
