/* Marks the values that a dry run has to work out, backward from the addresses that it watches
 * and from the conditions of branches, and across calls. */
#include "jit/ssa/dry_run.h"

struct marker {
    struct ssa_dry_run *run;
    uint8_t *relevance; /* of the function in hand */
    bool changed;
};

static void raise_relevance(struct marker *m, uint8_t *relevance, const struct ssa_value *value,
                            enum ssa_relevance level)
{
    if (!value->def || relevance[value->id] >= level)
        return;
    relevance[value->id] = (uint8_t)level;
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
    uint8_t *theirs = m->run->relevance[call->callee->index];
    ssa_foreach_insn (insn, call->callee->bbs[0])
        if (insn->kind == SSA_ARGUMENT)
            raise_relevance(m, m->relevance, call->src[insn->imm].value, theirs[insn->dst[0]->id]);
    const struct ssa_insn *results = ssa_results_of(call->callee);
    for (uint32_t i = 0; results && i < call->dst_count; i++)
        raise_relevance(m, theirs, results->src[i].value, m->relevance[call->dst[i]->id]);
}

static void mark_sources(struct marker *m, const struct ssa_func *func, const struct ssa_insn *insn)
{
    if (insn->kind == SSA_CALL) {
        mark_call(m, insn);
        return;
    }
    if (m->run->watches(m->run, func, insn))
        raise_relevance(m, m->relevance, insn->src[0].value, SSA_FEEDS_ADDRESS);
    enum ssa_relevance level = insn->dst_count ? m->relevance[insn->dst[0]->id] : SSA_IRRELEVANT;
    if (level && insn->dst[0]->likely)
        raise_relevance(m, m->relevance, insn->dst[0]->likely, level);
    if (!level || (insn->kind != SSA_PHI && !ssa_can_evaluate(insn) && !ssa_is_broadcast(insn)))
        return;
    if (level == SSA_FEEDS_GUARD && tests_a_bound(insn))
        level = SSA_FEEDS_BOUND;
    if (!m->run->grid_size && picks_a_thread(insn))
        level = SSA_FEEDS_ADDRESS;
    for (uint32_t i = 0; i < insn->src_count; i++)
        raise_relevance(m, m->relevance, insn->src[i].value, level);
}

static void mark_function(struct marker *m, const struct ssa_func *func)
{
    for (uint32_t id = func->bb_count; id-- > 0;) {
        const struct ssa_bb *bb = func->bbs[id];
        if (bb->cond)
            raise_relevance(m, m->relevance, bb->cond, SSA_FEEDS_GUARD);
        for (const struct ssa_insn *insn = bb->last; insn; insn = insn->prev)
            mark_sources(m, func, insn);
    }
}

void ssa_find_relevance(struct ssa_dry_run *run)
{
    const struct ssa_program *program = run->program;
    run->relevance = ARENA_NEW(program->arena, uint8_t *, program->func_count);
    for (uint32_t i = 0; i < program->func_count; i++)
        run->relevance[i] = ARENA_NEW(program->arena, uint8_t, program->funcs[i]->value_count);
    for (struct marker m = {.run = run, .changed = true}; m.changed;) {
        m.changed = false;
        for (uint32_t i = 0; i < program->func_count; i++) {
            m.relevance = run->relevance[i];
            mark_function(&m, program->funcs[i]);
        }
    }
}
