/* Follows the kernel's pointers from its parameters, through sums, choices and calls, and through
 * memory only as copies.c has guessed. A 64-bit offset that is added unscaled counts as an origin
 * too. */
#include "jit/ssa/races.h"

struct tracer {
    uint64_t param_words;
    struct ssa_origins origins;
    bool changed;
};

static uint64_t origin_of_word(struct ssa_origins *origins, uint64_t word)
{
    uint32_t index = 0;
    while (index < origins->count && origins->words[index] != word)
        index++;
    if (index == origins->count && index < SSA_MOST_ORIGINS)
        origins->words[origins->count++] = (uint32_t)word;
    return UINT64_C(1) << index;
}

static uint64_t set_of(const uint64_t *sets, const struct ssa_value *value)
{
    return value->def ? sets[value->id] : 0;
}

static void add(struct tracer *t, uint64_t *set, uint64_t more)
{
    t->changed |= (more & ~*set) != 0;
    *set |= more;
}

/* A mask of the sources through which a pointer, or the low half of one, may come. */
static unsigned carriers(const struct ssa_insn *insn)
{
    if (insn->kind != SSA_PTX)
        return insn->kind == SSA_PACK || (insn->kind == SSA_PART && insn->imm == 0);
    if (ssa_bits(insn->dst[0]) != 64)
        return 0;
    switch (insn->ptx->op) {
    case OP_ADD:
    case OP_SELP:
        return 1 << 0 | 1 << 1;
    case OP_SUB:
    case OP_AND:
    case OP_OR:
        return 1 << 0;
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return 1 << 2;
    default:
        return 0;
    }
}

static void trace_call(struct tracer *t, uint64_t *sets, const struct ssa_insn *call)
{
    uint64_t *theirs = t->origins.sets[call->callee->index];
    ssa_foreach_insn (insn, call->callee->bbs[0])
        if (insn->kind == SSA_ARGUMENT)
            add(t, &theirs[insn->dst[0]->id], set_of(sets, call->src[insn->imm].value));
    const struct ssa_insn *results = ssa_results_of(call->callee);
    for (uint32_t i = 0; results && i < call->dst_count; i++)
        add(t, &sets[call->dst[i]->id], set_of(theirs, results->src[i].value));
}

static void trace_insn(struct tracer *t, uint64_t *sets, const struct ssa_insn *insn)
{
    uint64_t offset = 0;
    if (insn->kind == SSA_CALL) {
        trace_call(t, sets, insn);
    } else if (ssa_reads_param(insn, &offset)) {
        for (uint32_t i = 0; i < insn->dst_count; i++)
            if (ssa_bits(insn->dst[i]) == 64 && offset / 8 + i < t->param_words)
                add(t, &sets[insn->dst[i]->id], origin_of_word(&t->origins, offset / 8 + i));
    } else if (insn->dst_count == 1 && insn->dst[0]->likely) {
        add(t, &sets[insn->dst[0]->id], set_of(sets, insn->dst[0]->likely));
    } else if (insn->dst_count == 1) {
        for (uint32_t i = 0; i < insn->src_count; i++)
            if (insn->kind == SSA_PHI || (i < 3 && (carriers(insn) >> i & 1)))
                add(t, &sets[insn->dst[0]->id], set_of(sets, insn->src[i].value));
    }
}

struct ssa_origins ssa_find_origins(const struct ssa_program *program)
{
    struct tracer t = {.param_words = program->kernel->entry->param_bytes / 8, .changed = true};
    t.origins.sets = ARENA_NEW(program->arena, uint64_t *, program->func_count);
    for (uint32_t i = 0; i < program->func_count; i++)
        t.origins.sets[i] = ARENA_NEW(program->arena, uint64_t, program->funcs[i]->value_count);
    while (t.changed) {
        t.changed = false;
        for (uint32_t i = 0; i < program->func_count; i++)
            ssa_foreach_bb (bb, program->funcs[i])
                ssa_foreach_insn (insn, bb)
                    trace_insn(&t, t.origins.sets[i], insn);
    }
    return t.origins;
}

uint64_t ssa_origins_of(const struct ssa_origins *origins, const struct ssa_func *func,
                        const struct ssa_insn *access)
{
    uint64_t set = set_of(origins->sets[func->index], access->src[0].value);
    return set ? set : SSA_OTHER_ORIGIN;
}
