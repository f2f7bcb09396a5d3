/* Marks the values that a rehearsal has to work out, backward from the addresses that it watches
 * and from the conditions of branches, and across calls. */
#include "jit/ssa/rehearsal.h"

struct marker {
    struct ssa_rehearsal *r;
    uint8_t *roles; /* of the function in hand */
    bool changed;
};

static void raise_role(struct marker *m, uint8_t *roles, const struct ssa_value *value,
                       enum ssa_role role)
{
    if (!value->def || roles[value->id] >= role)
        return;
    roles[value->id] = (uint8_t)role;
    m->changed = true;
}

/* As `i < n` does, whereas `mode == 2` and `splits > 1` choose between versions of the work. */
static bool tests_a_bound(const struct ssa_insn *insn)
{
    return ssa_is_op(insn, OP_SETP) && !ptx_has(insn->ptx, MOD_EQ) && !ptx_has(insn->ptx, MOD_NE) &&
           insn->src[0].value->def && insn->src[1].value->def;
}

/* As `t == pivot` does. Left unknown, it would seem to let all threads through at once. */
static bool picks_a_thread(const struct ssa_insn *insn)
{
    if (!ssa_is_op(insn, OP_SETP) || (!ptx_has(insn->ptx, MOD_EQ) && !ptx_has(insn->ptx, MOD_NE)))
        return false;
    for (unsigned i = 0; i < 2; i++) {
        const struct ssa_insn *index = insn->src[i].value->def;
        if (index && index->kind == SSA_SREG && index->imm <= SREG_TID_Z)
            return true;
    }
    return false;
}

static void mark_call(struct marker *m, const struct ssa_insn *call)
{
    uint8_t *theirs = m->r->roles[call->callee->index];
    ssa_foreach_insn (insn, call->callee->bbs[0])
        if (insn->kind == SSA_ARGUMENT)
            raise_role(m, m->roles, call->src[insn->imm].value, theirs[insn->dst[0]->id]);
    const struct ssa_insn *results = ssa_results_of(call->callee);
    for (uint32_t i = 0; results && i < call->dst_count; i++)
        raise_role(m, theirs, results->src[i].value, m->roles[call->dst[i]->id]);
}

static void mark_sources(struct marker *m, const struct ssa_func *func, const struct ssa_insn *insn)
{
    if (insn->kind == SSA_CALL) {
        mark_call(m, insn);
        return;
    }
    if (m->r->watches(m->r, func, insn))
        raise_role(m, m->roles, insn->src[0].value, SSA_ROLE_ADDRESS);
    enum ssa_role role = insn->dst_count ? m->roles[insn->dst[0]->id] : SSA_ROLE_NONE;
    if (role && insn->dst[0]->likely)
        raise_role(m, m->roles, insn->dst[0]->likely, role);
    if (!role || (insn->kind != SSA_PHI && !ssa_can_evaluate(insn) && !ssa_is_broadcast(insn)))
        return;
    if (role == SSA_ROLE_GUARD && tests_a_bound(insn))
        role = SSA_ROLE_BOUND;
    if (!m->r->grid_size && picks_a_thread(insn))
        role = SSA_ROLE_ADDRESS;
    for (uint32_t i = 0; i < insn->src_count; i++)
        raise_role(m, m->roles, insn->src[i].value, role);
}

static void mark_function(struct marker *m, const struct ssa_func *func)
{
    for (uint32_t id = func->bb_count; id-- > 0;) {
        const struct ssa_bb *bb = func->bbs[id];
        if (bb->cond)
            raise_role(m, m->roles, bb->cond, SSA_ROLE_GUARD);
        for (const struct ssa_insn *insn = bb->last; insn; insn = insn->prev)
            mark_sources(m, func, insn);
    }
}

void ssa_find_roles(struct ssa_rehearsal *r)
{
    const struct ssa_program *program = r->program;
    r->roles = ARENA_NEW(program->arena, uint8_t *, program->func_count);
    for (uint32_t i = 0; i < program->func_count; i++)
        r->roles[i] = ARENA_NEW(program->arena, uint8_t, program->funcs[i]->value_count);
    for (struct marker m = {.r = r, .changed = true}; m.changed;) {
        m.changed = false;
        for (uint32_t i = 0; i < program->func_count; i++) {
            m.roles = r->roles[i];
            mark_function(&m, program->funcs[i]);
        }
    }
}
