/* Finds the pointers through which a kernel may write to global memory; see struct jit_outputs.
 *
 * It follows each address back to where its terms come from. Unlike origins.c it never guesses: a
 * needless output costs `check` time, and a missed one would hide a race. */
#include "jit/ssa/instrument.h"

struct search {
    struct ssa_program *program;
    bool *seen; /* by value */
    const struct ssa_value **values;
    uint32_t count;
};

static void follow(struct search *s, const struct ssa_value *value)
{
    if (!value->def || ssa_bits(value) < 64 || s->seen[value->id])
        return;
    s->seen[value->id] = true;
    ARENA_PUSH(s->program->arena, s->values, s->count, value);
}

static void explain(struct search *s, const struct ssa_value *value)
{
    struct jit_outputs *outputs = &s->program->outputs;
    const struct ssa_insn *insn = value->def;
    uint64_t offset = 0;
    if (ssa_reads_param(insn, &offset) && ssa_bits(value) == 64) {
        for (uint32_t i = 0; i < insn->dst_count; i++)
            outputs->params |= (uint32_t)(insn->dst[i] == value) << (offset / 8 + i) % 32;
    } else if (insn->kind == SSA_VARIABLE) {
        outputs->variables = true;
    } else if (!ssa_is_pure(insn) || insn->kind == SSA_PACK || insn->kind == SSA_PARAM) {
        outputs->anywhere = true;
    } else if (ssa_is_op(insn, OP_MAD_LO)) {
        follow(s, insn->src[2].value);
    } else if (!ssa_is_op(insn, OP_MUL_LO) && !ssa_is_op(insn, OP_SHL) &&
               !ssa_is_op(insn, OP_CVTA)) {
        /* What has been scaled is an index. The only `cvta` that is left is of shared memory. */
        for (uint32_t i = 0; i < insn->src_count; i++)
            follow(s, insn->src[i].value);
    }
}

static bool may_write_global(const struct ssa_insn *insn)
{
    const struct ptx_insn *ptx = insn->ptx;
    return insn->kind == SSA_PTX && insn->src_count > 0 &&
           (ptx->access == PTX_ACCESS_STORE || ptx->access == PTX_ACCESS_ATOMIC || ptx->async) &&
           ptx->space != PTX_SHARED && ptx->space != PTX_LOCAL;
}

void ssa_find_outputs(struct ssa_program *program)
{
    program->outputs = (struct jit_outputs){0};
    for (uint32_t i = 0; i < program->func_count; i++) {
        const struct ssa_func *func = program->funcs[i];
        struct search s = {program, .seen = ARENA_NEW(program->arena, bool, func->value_count)};
        ssa_foreach_bb (bb, func)
            ssa_foreach_insn (insn, bb)
                if (may_write_global(insn) && ptx_has(insn->ptx, MOD_TENSOR))
                    program->outputs.anywhere = true;
                else if (may_write_global(insn))
                    follow(&s, insn->src[0].value);
        for (uint32_t next = 0; next < s.count; next++)
            explain(&s, s.values[next]);
    }
}
