/* Gives each `activemask` of a program whose warps may split a source that names its place, so that
 * the strands of a warp can gather there; see emu/exec/converge.c. Needs the results of
 * ir_analyze_lanes, and keeps them up to date.
 *
 * Places rise with their position in the kernel. Lanes that reach a device function by different
 * calls are not converged, so such a function takes the place of its call as one more argument. */
#include "jit/ir/shapes.h"

enum { CALLEE_BITS = 14, KERNEL_SHIFT = 16 };

struct numbering {
    bool numbers_calls;
    uint32_t count;
    struct ir_value *called_from; /* NULL in the kernel */
};

static bool asks_for_mask(const struct ir_func *func)
{
    ir_foreach_bb (bb, func)
        ir_foreach_insn (insn, bb)
            if (ir_is_op(insn, OP_ACTIVEMASK))
                return true;
    return false;
}

static struct ir_value *with_shape(const struct ir_func *func, struct ir_value *value)
{
    value->shape = ir_shape_of(func, value->def);
    return value;
}

static struct ir_value *new_argument(struct ir_func *func)
{
    const struct ptx_function *ptx = func->ptx;
    uint64_t words = 0;
    for (uint32_t i = 0; i < ptx->param_count; i++)
        words += (ptx->variables[ptx->result_count + i]->size + 3) / 4;
    struct ir_cursor at = {func, func->bbs[0], func->bbs[0]->first, JIT_SITE(ptx->index, 0)};
    return with_shape(func, ir_simple(&at, IR_ARGUMENT, PTX_U32, words, NULL));
}

/* A callee's numbers are scattered, so that two chains of calls seldom have the same sum. */
static struct ir_value *next_place(struct numbering *n, struct ir_cursor *at)
{
    uint32_t number = ++n->count;
    if (!n->called_from)
        return ir_const(at->func, PTX_U32, (uint64_t)number << KERNEL_SHIFT);
    struct ir_value *step = ir_const(at->func, PTX_U32, number * 0x9e3779b9U >> (32 - CALLEE_BITS));
    return with_shape(at->func, ir_binary(at, OP_ADD, n->called_from, step));
}

static void add_source(struct arena *arena, struct ir_insn *insn, struct ir_value *value)
{
    struct ir_use *sources = ARENA_NEW(arena, struct ir_use, insn->src_count + 1);
    for (uint32_t i = 0; i < insn->src_count; i++)
        sources[i] = insn->src[i];
    sources[insn->src_count++] = (struct ir_use){value, PTX_U32};
    insn->src = sources;
    value->uses++;
}

static void number_places(struct numbering *n, struct ir_func *func)
{
    n->called_from = n->numbers_calls && !func->ptx->is_kernel ? new_argument(func) : NULL;
    ir_foreach_bb (bb, func) {
        ir_foreach_insn (insn, bb) {
            struct ir_cursor at = {func, bb, insn, insn->site};
            if (ir_is_op(insn, OP_ACTIVEMASK) || (insn->kind == IR_CALL && n->numbers_calls))
                add_source(func->program->arena, insn, next_place(n, &at));
        }
    }
}

/* The old shuffles and votes involve whichever lanes are active, in any strand. */
static void name_members(struct ir_func *func, struct ir_insn *insn)
{
    struct ir_cursor at = {func, insn->bb, insn, insn->site};
    struct ir_value *members = ir_simple(&at, IR_PTX, PTX_B32, 0, NULL);
    members->def->ptx = ir_new_ptx(func, OP_ACTIVEMASK, PTX_B32, MOD_NONE);
    add_source(func->program->arena, insn, members);

    struct ptx_insn *ptx = ARENA_NEW(func->program->arena, struct ptx_insn, 1);
    *ptx = *insn->ptx;
    ptx->op = ptx->op == OP_SHFL   ? OP_SHFL_SYNC
              : ptx->op == OP_VOTE ? OP_VOTE_SYNC
                                   : OP_BALLOT_SYNC;
    ptx->mods[1] = MOD_SYNC; /* after its only other modifier */
    insn->ptx = ptx;
}

static bool name_all_members(struct ir_func *func)
{
    bool found = false;
    ir_foreach_bb (bb, func) {
        ir_foreach_insn (insn, bb) {
            if (ir_is_op(insn, OP_SHFL) || ir_is_op(insn, OP_VOTE) || ir_is_op(insn, OP_BALLOT)) {
                name_members(func, insn);
                found = true;
            }
        }
    }
    return found;
}

void ir_name_convergence(struct ir_program *program)
{
    if (!program->may_split || ir_switched_off(program, DEBUG_NO_CONVERGENCE))
        return;
    bool has_new_waits = false;
    for (uint32_t i = 0; i < program->func_count; i++)
        has_new_waits |= name_all_members(program->funcs[i]);
    if (has_new_waits)
        ir_analyze_lanes(program);
    struct numbering n = {0};
    for (uint32_t i = 1; i < program->func_count; i++)
        n.numbers_calls |= asks_for_mask(program->funcs[i]);
    for (uint32_t i = 0; i < program->func_count; i++)
        number_places(&n, program->funcs[i]);
}
