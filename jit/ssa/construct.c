/* Replaces each read of a register by the value that reaches it, adding phis where values meet
 * and where one leaves a loop: lanes can leave on different turns, so a counter that is uniform
 * inside may vary outside. Needs ssa_structure. */
#include "jit/ssa/ssa.h"

/* What one block knows of the register in hand. */
struct known {
    const struct ssa_register *reg; /* the rest is stale unless this is the one */
    struct ssa_value *in, *out;
    bool loop_writes; /* of a header */
};

struct resolver {
    struct ssa_func *func;
    const struct ssa_register *reg;
    const struct ssa_write *only_write;
    struct known *known;
};

static struct known *known_at(struct resolver *r, const struct ssa_bb *bb)
{
    struct known *known = &r->known[bb->id];
    if (known->reg != r->reg)
        *known = (struct known){.reg = r->reg};
    return known;
}

static struct ssa_value *value_in(struct resolver *r, struct ssa_bb *bb);

static struct ssa_value *value_out(struct resolver *r, struct ssa_bb *bb)
{
    struct ssa_value *out = known_at(r, bb)->out;
    return out ? out : value_in(r, bb);
}

static struct ssa_value *add_phi(struct resolver *r, struct ssa_bb *bb)
{
    struct ssa_cursor at = {.func = r->func, .bb = bb, .before = bb->first};
    struct ssa_insn *phi = ssa_insert(&at, SSA_PHI, bb->pred_count, 1);
    known_at(r, bb)->in = ssa_define(r->func, phi, 0, r->reg->type);
    for (uint32_t i = 0; i < bb->pred_count; i++)
        phi->src[i] = (struct ssa_use){value_out(r, bb->preds[i]), r->reg->type};
    return phi->dst[0];
}

static bool leaves_a_writing_loop(struct resolver *r, const struct ssa_bb *bb)
{
    for (const struct ssa_loop *loop = bb->preds[0]->loop; !ssa_loop_has(loop, bb);
         loop = loop->parent)
        if (known_at(r, loop->header)->loop_writes)
            return true;
    return false;
}

static struct ssa_value *find_value_in(struct resolver *r, struct ssa_bb *bb)
{
    const struct ssa_write *only = r->only_write;
    if (only && only->bb != bb && ssa_is_below(bb, only->bb))
        return only->value;
    if (bb->pred_count == 0)
        return ssa_undefined(r->func, r->reg->type);
    if (ssa_is_header(bb) ? known_at(r, bb)->loop_writes : leaves_a_writing_loop(r, bb))
        return add_phi(r, bb);

    struct ssa_value *first = value_out(r, bb->preds[0]);
    for (uint32_t i = 1; i < bb->pred_count && !ssa_is_header(bb); i++)
        if (value_out(r, bb->preds[i]) != first)
            return known_at(r, bb)->in ? known_at(r, bb)->in : add_phi(r, bb);
    return first;
}

static struct ssa_value *value_in(struct resolver *r, struct ssa_bb *bb)
{
    struct known *known = known_at(r, bb);
    if (!known->in)
        known->in = find_value_in(r, bb);
    return known->in;
}

static bool is_reachable(const struct ssa_bb *bb)
{
    return bb->id != UINT32_MAX;
}

static void resolve_register(struct resolver *r)
{
    const struct ssa_register *reg = r->reg;
    r->only_write = reg->write_count == 1 && is_reachable(reg->writes->bb) ? reg->writes : NULL;
    for (const struct ssa_write *w = reg->writes; w < reg->writes + reg->write_count; w++) {
        if (!is_reachable(w->bb))
            continue;
        known_at(r, w->bb)->out = w->value;
        for (const struct ssa_loop *loop = w->bb->loop; loop; loop = loop->parent)
            known_at(r, loop->header)->loop_writes = true;
    }
    for (uint32_t i = 0; i < reg->read_count; i++) {
        struct ssa_insn *read = reg->reads[i];
        if (!is_reachable(read->bb))
            continue;
        read->dst[0]->same = value_in(r, read->bb);
        ssa_remove(read);
    }
}

void ssa_make_ssa(struct ssa_func *func)
{
    struct resolver r = {.func = func};
    r.known = ARENA_NEW(func->program->arena, struct known, func->bb_count);
    for (r.reg = func->registers; r.reg; r.reg = r.reg->next)
        if (r.reg->read_count > 0)
            resolve_register(&r);
    func->registers = NULL;
    ssa_apply_replacements(func);
}
