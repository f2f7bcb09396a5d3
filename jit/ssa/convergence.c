/* Gives each `activemask` of a program whose warps may split a source that names its place, so that
 * the strands of a warp can gather there; see emu/exec/converge.c. Needs the results of
 * ssa_analyze_lanes, and keeps them up to date.
 *
 * Places rise with their position in the kernel. Lanes that reach a device function by different
 * calls are not converged, so such a function takes the place of its call as one more argument. */
#include "jit/ssa/shapes.h"

enum { CALLEE_BITS = 14, KERNEL_SHIFT = 16 };

struct numbering {
    bool numbers_calls;
    uint32_t count;
    struct ssa_value *called_from; /* NULL in the kernel */
};

static bool asks_for_mask(const struct ssa_func *func)
{
    ssa_foreach_bb (bb, func)
        ssa_foreach_insn (insn, bb)
            if (ssa_is_op(insn, OP_ACTIVEMASK))
                return true;
    return false;
}

static struct ssa_value *with_shape(const struct ssa_func *func, struct ssa_value *value)
{
    value->shape = ssa_shape_of(func, value->def);
    return value;
}

static struct ssa_value *new_argument(struct ssa_func *func)
{
    const struct ptx_function *ptx = func->ptx;
    uint64_t words = 0;
    for (uint32_t i = 0; i < ptx->param_count; i++)
        words += (ptx->variables[ptx->result_count + i]->size + 3) / 4;
    struct ssa_cursor at = {func, func->bbs[0], func->bbs[0]->first, JIT_SITE(ptx->index, 0)};
    return with_shape(func, ssa_simple(&at, SSA_ARGUMENT, PTX_U32, words, NULL));
}

/* A callee's numbers are scattered, so that two chains of calls seldom have the same sum. */
static struct ssa_value *next_place(struct numbering *n, struct ssa_cursor *at)
{
    uint32_t number = ++n->count;
    if (!n->called_from)
        return ssa_const(at->func, PTX_U32, (uint64_t)number << KERNEL_SHIFT);
    struct ssa_value *step =
        ssa_const(at->func, PTX_U32, number * 0x9e3779b9U >> (32 - CALLEE_BITS));
    return with_shape(at->func, ssa_binary(at, OP_ADD, n->called_from, step));
}

static void add_source(struct arena *arena, struct ssa_insn *insn, struct ssa_value *value)
{
    struct ssa_use *sources = ARENA_NEW(arena, struct ssa_use, insn->src_count + 1);
    for (uint32_t i = 0; i < insn->src_count; i++)
        sources[i] = insn->src[i];
    sources[insn->src_count++] = (struct ssa_use){value, PTX_U32};
    insn->src = sources;
    value->uses++;
}

static void number_places(struct numbering *n, struct ssa_func *func)
{
    n->called_from = n->numbers_calls && !func->ptx->is_kernel ? new_argument(func) : NULL;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            struct ssa_cursor at = {func, bb, insn, insn->site};
            if (ssa_is_op(insn, OP_ACTIVEMASK) || (insn->kind == SSA_CALL && n->numbers_calls))
                add_source(func->program->arena, insn, next_place(n, &at));
        }
    }
}

/* The old shuffles and votes involve whichever lanes are active, in any strand. */
static void name_members(struct ssa_func *func, struct ssa_insn *insn)
{
    struct ssa_cursor at = {func, insn->bb, insn, insn->site};
    struct ssa_value *members = ssa_simple(&at, SSA_PTX, PTX_B32, 0, NULL);
    members->def->ptx = ssa_new_ptx(func, OP_ACTIVEMASK, PTX_B32, MOD_NONE);
    add_source(func->program->arena, insn, members);

    struct ptx_insn *ptx = ARENA_NEW(func->program->arena, struct ptx_insn, 1);
    *ptx = *insn->ptx;
    ptx->op = ptx->op == OP_SHFL   ? OP_SHFL_SYNC
              : ptx->op == OP_VOTE ? OP_VOTE_SYNC
                                   : OP_BALLOT_SYNC;
    ptx->mods[1] = MOD_SYNC; /* after its only other modifier */
    insn->ptx = ptx;
}

static bool name_all_members(struct ssa_func *func)
{
    bool found = false;
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            if (ssa_is_op(insn, OP_SHFL) || ssa_is_op(insn, OP_VOTE) ||
                ssa_is_op(insn, OP_BALLOT)) {
                name_members(func, insn);
                found = true;
            }
        }
    }
    return found;
}

void ssa_name_convergence(struct ssa_program *program)
{
    if (!program->may_split || ssa_switched_off(program, DEBUG_NO_CONVERGENCE))
        return;
    bool has_new_waits = false;
    for (uint32_t i = 0; i < program->func_count; i++)
        has_new_waits |= name_all_members(program->funcs[i]);
    if (has_new_waits)
        ssa_analyze_lanes(program);
    struct numbering n = {0};
    for (uint32_t i = 1; i < program->func_count; i++)
        n.numbers_calls |= asks_for_mask(program->funcs[i]);
    for (uint32_t i = 0; i < program->func_count; i++)
        number_places(&n, program->funcs[i]);
}
