/* Works out, for every thread of a block, the values that depend on the thread's index alone.
 *
 * nvcc does not know the block's size, so it counts the turns of `for (i = tid; i < 1024; i +=
 * 256)` for each thread, and branches on that. Here such a count turns out to be a constant. Other
 * values turn out to be evenly spaced across each warp, as `y * 16 + x` is, which no rule for
 * shapes sees.
 */
#include "jit/ssa/evaluate.h"

/* So that the time does not grow with the kernel's length times the block's size. */
enum { MOST_RESULTS = 1 << 17 };

struct tables {
    struct ssa_func *func;
    uint32_t threads;
    uint64_t **of; /* by value: what each thread has, or NULL */
};

static bool is_word(enum ptx_type type)
{
    return type == PTX_U32 || type == PTX_S32 || type == PTX_B32 || type == PTX_PRED;
}

/* Whether ssa_evaluate gives the card's result for any sources. */
static bool is_exact(const struct ssa_insn *insn)
{
    static const enum ptx_op ops[] = {OP_ADD, OP_SUB, OP_NEG,  OP_MUL_LO, OP_MAD_LO, OP_MUL_HI,
                                      OP_MIN, OP_MAX, OP_AND,  OP_OR,     OP_XOR,    OP_NOT,
                                      OP_SHL, OP_SHR, OP_SETP, OP_SELP};
    if (insn->kind != SSA_PTX || !ssa_can_evaluate(insn) || !is_word(insn->ptx->types[0]) ||
        ptx_has(insn->ptx, MOD_RELU) || ptx_has(insn->ptx, MOD_SAT))
        return false;
    for (unsigned i = 0; i < COUNT_OF(ops); i++)
        if (insn->ptx->op == ops[i])
            return true;
    return (insn->ptx->op == OP_DIV || insn->ptx->op == OP_REM) && !insn->src[1].value->def &&
           insn->src[1].value->bits - 1 < INT32_MAX;
}

static uint64_t *indices_along(const struct tables *t, unsigned axis)
{
    const uint32_t *size = t->func->program->spec->block_dim;
    uint32_t inner = (axis > 0 ? size[0] : 1) * (axis > 1 ? size[1] : 1);
    uint64_t *table = ARENA_NEW(t->func->program->arena, uint64_t, t->threads);
    for (uint32_t thread = 0; thread < t->threads; thread++)
        table[thread] = thread / inner % size[axis];
    return table;
}

static uint64_t *tabulate(const struct tables *t, const struct ssa_insn *insn)
{
    if (insn->kind == SSA_SREG && insn->imm <= SREG_TID_Z)
        return indices_along(t, (unsigned)insn->imm - SREG_TID_X);
    if (!is_exact(insn))
        return NULL;
    struct ssa_contents sources[SSA_MOST_EVALUATED_SOURCES];
    for (uint32_t i = 0; i < insn->src_count; i++) {
        const struct ssa_value *value = ssa_resolve(insn->src[i].value);
        if (value->undefined || (value->def && !t->of[value->id]))
            return NULL;
        sources[i] = value->def ? (struct ssa_contents){.varies = true, .each = t->of[value->id]}
                                : (struct ssa_contents){.all = value->bits};
    }
    uint64_t *table = ARENA_NEW(t->func->program->arena, uint64_t, t->threads);
    ssa_evaluate(insn, sources, table, t->threads);
    return table;
}

static bool is_constant(const struct tables *t, const uint64_t *table)
{
    for (uint32_t thread = 1; thread < t->threads; thread++)
        if (table[thread] != table[0])
            return false;
    return true;
}

static void find_shape(const struct tables *t, struct ssa_value *value, const uint64_t *table)
{
    int32_t stride = (int32_t)(table[1] - table[0]);
    uint64_t bases = 0;
    for (uint32_t thread = 0; thread < t->threads; thread++) {
        uint32_t lane = thread % JIT_LANES;
        bases |= table[thread - lane];
        if (table[thread] != (uint32_t)(table[thread - lane] + (uint64_t)stride * lane))
            return;
    }
    if (stride != 0 && value->type == PTX_PRED)
        return;
    value->known_shape = ARENA_NEW(t->func->program->arena, struct ssa_shape, 1);
    *value->known_shape = (struct ssa_shape){.kind = SSA_REGULAR,
                                             .run = JIT_LANES,
                                             .repeats = true,
                                             .zeros = bases ? __builtin_ctzll(bases) : 64,
                                             .stride = stride};
}

void ssa_tabulate_threads(struct ssa_func *func)
{
    struct tables t = {.func = func, .threads = jit_block_threads(func->program->spec)};
    if (t.threads == 0 || ssa_switched_off(func->program, DEBUG_NO_TABLES))
        return;
    t.of = ARENA_NEW(func->program->arena, uint64_t *, func->value_count);
    uint32_t results = 0;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            uint64_t *table = results < MOST_RESULTS ? tabulate(&t, insn) : NULL;
            if (!table)
                continue;
            results += t.threads;
            if (is_constant(&t, table)) {
                insn->dst[0]->same = ssa_const(func, insn->dst[0]->type, table[0]);
                ssa_remove(insn);
            } else if (insn->kind == SSA_PTX) {
                find_shape(&t, insn->dst[0], table);
            }
            t.of[insn->dst[0]->id] = table;
        }
    }
    ssa_apply_replacements(func);
    ssa_simplify(func);
}
