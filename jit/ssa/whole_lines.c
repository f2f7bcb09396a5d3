/* Makes a warp's access to a 128-byte line of global memory happen at once, as it does on a card.
 * Concurrent B-trees and slab hash tables keep a node in such a line, a word to a lane.
 *
 * The accesses concerned are those whose lanes lie side by side and that may meet another warp's:
 * volatile or ordered ones, exchanges, and plain ones in a kernel that has both locks and fences,
 * unless the kernel only reads or only writes through that pointer. The routines of
 * emu/exec/routines/line.c do the rest. */
#include "jit/routines/sync.h"
#include "jit/ssa/races.h"

enum { DEEPEST = 10, SMALLEST_ITEM = 4, ANY_STRIDE = INT32_MAX };

/* What a kernel does in global memory. */
struct habits {
    bool locks, fences;
    uint64_t read, written; /* sets of origins */
};

/* ---- Strides ---- */

static int64_t stride_of(const struct ssa_value *value, unsigned depth);

static int64_t sum(int64_t x, int64_t y)
{
    return x == ANY_STRIDE || y == ANY_STRIDE ? ANY_STRIDE : (int32_t)(x + y);
}

static int64_t scaled_stride(const struct ssa_insn *insn, unsigned depth)
{
    const struct ssa_value *factor = insn->src[1].value;
    int64_t stride = factor->def ? 0 : stride_of(insn->src[0].value, depth);
    if (stride == ANY_STRIDE)
        return stride;
    return (int32_t)((uint64_t)stride *
                     (ssa_is_op(insn, OP_SHL) ? UINT64_C(1) << factor->bits % 64 : factor->bits));
}

static int64_t stride_of_result(const struct ssa_insn *insn, unsigned depth)
{
    const struct ssa_use *src = insn->src;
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
static int64_t stride_of(const struct ssa_value *value, unsigned depth)
{
    const struct ssa_insn *insn = value->def;
    if (value->shape.kind == SSA_REGULAR)
        return (int32_t)value->shape.stride;
    if (depth++ == DEEPEST)
        return 0;
    if (value->likely)
        return stride_of(value->likely, depth);
    switch (insn->kind) {
    case SSA_ARGUMENT:
    case SSA_CALL:
        return ANY_STRIDE;
    case SSA_SREG:
        return insn->imm == SREG_TID_X || insn->imm == SREG_LANEID;
    case SSA_PHI:
    case SSA_PACK:
        return stride_of(insn->src[0].value, depth);
    case SSA_PTX:
        return stride_of_result(insn, depth);
    default:
        return 0;
    }
}

static bool lies_side_by_side(const struct ssa_insn *access)
{
    int64_t stride = stride_of(access->src[0].value, 0);
    uint32_t bytes = ssa_access_bytes(access);
    return bytes >= SMALLEST_ITEM && (stride == bytes || stride == ANY_STRIDE);
}

/* ---- Which accesses ---- */

static bool is_global_atomic(const struct ssa_insn *insn, enum ptx_op op)
{
    return ssa_is_op(insn, op) && insn->ptx->space != PTX_SHARED;
}

static bool has_order(const struct ssa_insn *insn)
{
    return insn->kind == SSA_PTX && (ptx_acquires(insn->ptx) || ptx_releases(insn->ptx));
}

static void note_habits(struct habits *habits, const struct ssa_origins *origins,
                        const struct ssa_func *func, const struct ssa_insn *insn)
{
    bool locks = is_global_atomic(insn, OP_ATOM_CAS) || is_global_atomic(insn, OP_ATOM_EXCH) ||
                 is_global_atomic(insn, OP_ATOM_BITS);
    habits->locks |= locks && insn->dst[0]->uses > 0;
    habits->fences |= ssa_is_op(insn, OP_MEMBAR) || ssa_is_op(insn, OP_FENCE) || has_order(insn);
    if (locks || ssa_may_access(insn, PTX_GLOBAL))
        *(ssa_is_load(insn) ? &habits->read : &habits->written) |=
            ssa_origins_of(origins, func, insn);
}

static bool may_meet_others(const struct habits *habits, uint64_t origins,
                            const struct ssa_insn *access)
{
    const struct ptx_insn *ptx = access->ptx;
    if (ptx->order || ptx_has(ptx, MOD_CV) || ssa_is_op(access, OP_ATOM_EXCH))
        return true;
    uint64_t conflicting = ssa_is_load(access) ? habits->written : habits->read;
    return habits->locks && habits->fences && !ptx_has(ptx, MOD_NC) &&
           ((origins & conflicting) || ((origins | conflicting) & SSA_OTHER_ORIGIN));
}

/* ---- Rewriting ---- */

static void lock_around(struct ssa_func *func, struct ssa_insn *access)
{
    ssa_call_routine(ssa_before(func, access), "hw_lock_lines", access, 0);
    ssa_call_routine(ssa_after(func, access), "hw_unlock_lines", NULL, 0);
}

/* The load stays for its test of alignment and for `profile`, but a routine gives its results. */
static void load_again(struct ssa_func *func, struct ssa_insn *load)
{
    struct ssa_insn *call =
        ssa_call_routine(ssa_after(func, load), "hw_load_lines", load, load->dst_count);
    call->imm = LINE_LOAD_MODE(load->dst_count, ssa_bits(load->dst[0]) / 8);
    for (uint32_t i = 0; i < load->dst_count; i++) {
        call->dst[i] = load->dst[i];
        call->dst[i]->def = call;
        ssa_define(func, load, i, call->dst[i]->type)->shape = call->dst[i]->shape;
    }
}

/* A hook may forbid a lane's load, which the routine would not know. */
static bool may_load_again(const struct ssa_program *program, const struct ssa_insn *access)
{
    return ssa_is_load(access) && ssa_bits(access->dst[0]) <= 64 &&
           access->ptx->order != PTX_ORDER_MMIO && !(program->spec->hooks & JIT_HOOK_ACCESS);
}

static void rewrite(struct ssa_func *func, const struct ssa_origins *origins,
                    const struct habits *habits)
{
    ssa_foreach_bb (bb, func) {
        ssa_foreach_insn (insn, bb) {
            if ((!ssa_may_access(insn, PTX_GLOBAL) && !is_global_atomic(insn, OP_ATOM_EXCH)) ||
                !may_meet_others(habits, ssa_origins_of(origins, func, insn), insn) ||
                !lies_side_by_side(insn))
                continue;
            (may_load_again(func->program, insn) ? load_again : lock_around)(func, insn);
        }
    }
}

void ssa_keep_lines_whole(struct ssa_program *program, const struct ssa_origins *origins)
{
    if (ssa_switched_off(program, DEBUG_NO_WHOLE_LINES))
        return;
    struct habits habits = {0};
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_foreach_bb (bb, program->funcs[i])
            ssa_foreach_insn (insn, bb)
                note_habits(&habits, origins, program->funcs[i], insn);
    for (uint32_t i = 0; i < program->func_count; i++)
        rewrite(program->funcs[i], origins, &habits);
}
