/* Makes a warp's access to a 128-byte line of global memory happen at once, as it does on a card.
 * Concurrent B-trees and slab hash tables keep a node in such a line, a word to a lane.
 *
 * The accesses concerned are those whose lanes lie side by side and that may meet another warp's:
 * volatile or ordered ones, exchanges, and plain ones in a kernel that has both locks and fences,
 * unless the kernel only reads or only writes through that pointer. The routines of
 * jit/routines/line.c do the rest. */
#include "jit/ir/races.h"
#include "jit/routines/line.h"

enum { DEEPEST = 10, SMALLEST_ITEM = 4, ANY_STRIDE = INT32_MAX };

/* What a kernel does in global memory. */
struct habits {
    bool locks, fences;
    uint64_t read, written; /* sets of origins */
};

/* ---- Strides ---- */

static int64_t stride_of(const struct ir_value *value, unsigned depth);

static int64_t sum(int64_t x, int64_t y)
{
    return x == ANY_STRIDE || y == ANY_STRIDE ? ANY_STRIDE : (int32_t)(x + y);
}

static int64_t scaled_stride(const struct ir_insn *insn, unsigned depth)
{
    const struct ir_value *factor = insn->src[1].value;
    int64_t stride = factor->def ? 0 : stride_of(insn->src[0].value, depth);
    if (stride == ANY_STRIDE)
        return stride;
    return (int32_t)((uint64_t)stride *
                     (ir_is_op(insn, OP_SHL) ? UINT64_C(1) << factor->bits % 64 : factor->bits));
}

static int64_t stride_of_result(const struct ir_insn *insn, unsigned depth)
{
    const struct ir_use *src = insn->src;
    switch (insn->ptx->op) {
    case OP_ADD:
    case OP_OR:
        return sum(stride_of(src[0].value, depth), stride_of(src[1].value, depth));
    case OP_SHL:
    case OP_MUL_LO:
    case OP_MUL_WIDE:
        return scaled_stride(insn, depth);
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return sum(scaled_stride(insn, depth), stride_of(src[2].value, depth));
    case OP_BFI:
        return src[2].value->def || src[2].value->bits ? 0 : stride_of(src[1].value, depth);
    case OP_SUB:
    case OP_AND:
    case OP_REM:
    case OP_SELP:
    case OP_CVT_INT:
        return stride_of(src[0].value, depth);
    default:
        return 0;
    }
}

/* How far apart neighbouring lanes likely are. Unlike a shape, this takes a node's address to be
 * the same in all lanes when it comes from a shuffle or a load. */
static int64_t stride_of(const struct ir_value *value, unsigned depth)
{
    const struct ir_insn *insn = value->def;
    if (value->shape.kind == IR_REGULAR)
        return (int32_t)value->shape.stride;
    if (depth++ == DEEPEST)
        return 0;
    if (value->likely)
        return stride_of(value->likely, depth);
    switch (insn->kind) {
    case IR_ARGUMENT:
    case IR_CALL:
        return ANY_STRIDE;
    case IR_SREG:
        return insn->imm == SREG_TID_X || insn->imm == SREG_LANEID;
    case IR_PHI:
    case IR_PACK:
        return stride_of(insn->src[0].value, depth);
    case IR_PTX:
        return stride_of_result(insn, depth);
    default:
        return 0;
    }
}

static bool lies_side_by_side(const struct ir_insn *access)
{
    int64_t stride = stride_of(access->src[0].value, 0);
    uint32_t bytes = ir_access_bytes(access);
    return bytes >= SMALLEST_ITEM && (stride == bytes || stride == ANY_STRIDE);
}

/* ---- Which accesses ---- */

static bool is_global_atomic(const struct ir_insn *insn, enum ptx_op op)
{
    return ir_is_op(insn, op) && insn->ptx->space != PTX_SHARED;
}

static bool has_order(const struct ir_insn *insn)
{
    return insn->kind == IR_PTX && (ptx_acquires(insn->ptx) || ptx_releases(insn->ptx));
}

static void note_habits(struct habits *habits, const struct ir_origins *origins,
                        const struct ir_func *func, const struct ir_insn *insn)
{
    bool locks = is_global_atomic(insn, OP_ATOM_CAS) || is_global_atomic(insn, OP_ATOM_EXCH) ||
                 is_global_atomic(insn, OP_ATOM_BITS);
    habits->locks |= locks && insn->dst[0]->uses > 0;
    habits->fences |= ir_is_op(insn, OP_MEMBAR) || ir_is_op(insn, OP_FENCE) || has_order(insn);
    if (locks || ir_may_access(insn, PTX_GLOBAL))
        *(ir_is_load(insn) ? &habits->read : &habits->written) |=
            ir_origins_of(origins, func, insn);
}

static bool may_meet_others(const struct habits *habits, uint64_t origins,
                            const struct ir_insn *access)
{
    const struct ptx_insn *ptx = access->ptx;
    if (ptx->order || ptx_has(ptx, MOD_CV) || ir_is_op(access, OP_ATOM_EXCH))
        return true;
    uint64_t rivals = ir_is_load(access) ? habits->written : habits->read;
    return habits->locks && habits->fences && !ptx_has(ptx, MOD_NC) &&
           ((origins & rivals) || ((origins | rivals) & IR_OTHER_ORIGIN));
}

/* ---- Rewriting ---- */

static void lock_around(struct ir_func *func, struct ir_insn *access)
{
    ir_call_routine(ir_before(func, access), "hw_lock_lines", access, 0);
    ir_call_routine(ir_after(func, access), "hw_unlock_lines", NULL, 0);
}

/* The load stays for its test of alignment and for `profile`, but a routine gives its results. */
static void load_again(struct ir_func *func, struct ir_insn *load)
{
    struct ir_insn *call =
        ir_call_routine(ir_after(func, load), "hw_load_lines", load, load->dst_count);
    call->imm = LINE_LOAD_MODE(load->dst_count, ir_bits(load->dst[0]) / 8);
    for (uint32_t i = 0; i < load->dst_count; i++) {
        call->dst[i] = load->dst[i];
        call->dst[i]->def = call;
        ir_define(func, load, i, call->dst[i]->type)->shape = call->dst[i]->shape;
    }
}

/* A hook may forbid a lane's load, which the routine would not know. */
static bool may_load_again(const struct ir_program *program, const struct ir_insn *access)
{
    return ir_is_load(access) && ir_bits(access->dst[0]) <= 64 &&
           access->ptx->order != PTX_ORDER_MMIO && !(program->spec->hooks & JIT_HOOK_ACCESS);
}

static void rewrite(struct ir_func *func, const struct ir_origins *origins,
                    const struct habits *habits)
{
    ir_foreach_bb (bb, func) {
        ir_foreach_insn (insn, bb) {
            if ((!ir_may_access(insn, PTX_GLOBAL) && !is_global_atomic(insn, OP_ATOM_EXCH)) ||
                !may_meet_others(habits, ir_origins_of(origins, func, insn), insn) ||
                !lies_side_by_side(insn))
                continue;
            (may_load_again(func->program, insn) ? load_again : lock_around)(func, insn);
        }
    }
}

void ir_keep_lines_whole(struct ir_program *program, const struct ir_origins *origins)
{
    if (ir_switched_off(program, DEBUG_NO_WHOLE_LINES))
        return;
    struct habits habits = {0};
    for (uint32_t i = 0; i < program->func_count; i++)
        ir_foreach_bb (bb, program->funcs[i])
            ir_foreach_insn (insn, bb)
                note_habits(&habits, origins, program->funcs[i], insn);
    for (uint32_t i = 0; i < program->func_count; i++)
        rewrite(program->funcs[i], origins, &habits);
}
