/* Folds what would hide a lane shape: phis of one value, arithmetic on constants (the block's
 * dimensions are among them), and values that a call took apart into words and put together.
 * LLVM does the rest later, on the vector code. */
#include "jit/ssa/ssa.h"

static struct ssa_value *source(const struct ssa_insn *insn, unsigned index)
{
    return insn->src[index].value;
}

static bool are_equal(const struct ssa_value *x, const struct ssa_value *y)
{
    return x == y || (!x->def && !y->def && x->bits == y->bits && x->undefined == y->undefined);
}

static struct ssa_value *fold_phi(const struct ssa_insn *phi)
{
    struct ssa_value *only = NULL;
    for (uint32_t i = 0; i < phi->src_count; i++) {
        if (source(phi, i) == phi->dst[0])
            continue;
        if (only && !are_equal(only, source(phi, i)))
            return NULL;
        only = source(phi, i);
    }
    bool leaves_loop = only && only->def && !ssa_loop_has(only->def->bb->loop, phi->bb);
    return leaves_loop ? NULL : only;
}

static struct ssa_value *fold_pack(struct ssa_func *func, const struct ssa_insn *pack)
{
    const struct ssa_insn *first = source(pack, 0)->def;
    struct ssa_value *whole = first && first->kind == SSA_PART ? source(first, 0) : NULL;
    unsigned width = ssa_bits(source(pack, 0));
    bool constant = ssa_bits(pack->dst[0]) <= 64;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < pack->src_count; i++) {
        const struct ssa_insn *part = source(pack, i)->def;
        if (!part || part->kind != SSA_PART || source(part, 0) != whole ||
            part->imm != (uint64_t)i * width)
            whole = NULL;
        constant &= !part;
        if (constant)
            bits |= source(pack, i)->bits << (i * width);
    }
    if (constant)
        return ssa_const(func, pack->dst[0]->type, bits);
    return whole && ssa_bits(whole) == ssa_bits(pack->dst[0]) ? whole : NULL;
}

static struct ssa_value *fold_part(struct ssa_func *func, const struct ssa_insn *part)
{
    const struct ssa_value *whole = source(part, 0);
    unsigned width = ssa_bits(part->dst[0]);
    if (!whole->def && ssa_bits(whole) <= 64)
        return ssa_const(func, part->dst[0]->type, whole->bits >> part->imm);
    if (whole->def && whole->def->kind == SSA_PACK && ssa_bits(source(whole->def, 0)) == width)
        return source(whole->def, part->imm / width);
    return NULL;
}

static uint64_t extended(const struct ssa_use *use)
{
    return ptx_type_is_signed(use->type)
               ? (uint64_t)ssa_sign_extend(use->value->bits, ssa_bits(use->value))
               : use->value->bits;
}

static bool evaluate(const struct ssa_insn *insn, uint64_t *result)
{
    uint64_t x[3] = {0};
    for (uint32_t i = 0; i < insn->src_count; i++) {
        if (i == COUNT_OF(x) || source(insn, i)->def || ssa_bits(source(insn, i)) > 64)
            return false;
        x[i] = extended(&insn->src[i]);
    }
    bool small = (int64_t)x[0] >= 0 && x[1] < ssa_bits(insn->dst[0]);
    switch (insn->ptx->op) {
    case OP_CVT_INT:
    case OP_ADD:
        return *result = x[0] + x[1], true;
    case OP_SUB:
        return *result = x[0] - x[1], true;
    case OP_NEG:
        return *result = -x[0], true;
    case OP_MUL_LO:
    case OP_MUL_WIDE:
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return *result = x[0] * x[1] + x[2], true;
    case OP_AND:
        return *result = x[0] & x[1], true;
    case OP_OR:
        return *result = x[0] | x[1], true;
    case OP_SHL:
        return *result = x[0] << (x[1] % 64), small;
    case OP_SHR:
        return *result = x[0] >> (x[1] % 64), small;
    default:
        return false;
    }
}

static bool is_zero(const struct ssa_value *value)
{
    return !value->def && value->bits == 0;
}

static struct ssa_value *fold_ptx(struct ssa_func *func, const struct ssa_insn *insn)
{
    uint64_t bits;
    if (insn->dst_count != 1 || ssa_bits(insn->dst[0]) > 64)
        return NULL;
    if (evaluate(insn, &bits))
        return ssa_const(func, insn->dst[0]->type, bits);
    switch (insn->ptx->op) {
    case OP_ADD:
    case OP_OR:
        if (is_zero(source(insn, 0)))
            return source(insn, 1);
        return is_zero(source(insn, 1)) ? source(insn, 0) : NULL;
    case OP_MAD_LO:
        return is_zero(source(insn, 0)) || is_zero(source(insn, 1)) ? source(insn, 2) : NULL;
    case OP_MUL_LO:
        return is_zero(source(insn, 0)) ? source(insn, 0) : NULL;
    case OP_CVT_INT:
        return ssa_bits(source(insn, 0)) == ssa_bits(insn->dst[0]) ? source(insn, 0) : NULL;
    default:
        return NULL;
    }
}

static struct ssa_value *fold(struct ssa_func *func, const struct ssa_insn *insn)
{
    switch (insn->kind) {
    case SSA_PHI:
        return fold_phi(insn);
    case SSA_PACK:
        return fold_pack(func, insn);
    case SSA_PART:
        return fold_part(func, insn);
    case SSA_PTX:
        return fold_ptx(func, insn);
    default:
        return NULL;
    }
}

void ssa_simplify(struct ssa_func *func)
{
    if (ssa_switched_off(func->program, DEBUG_NO_SIMPLIFY))
        return;
    for (bool changed = true; changed;) {
        changed = false;
        ssa_foreach_bb (bb, func) {
            ssa_foreach_insn (insn, bb) {
                for (uint32_t i = 0; i < insn->src_count; i++)
                    insn->src[i].value = ssa_resolve(insn->src[i].value);
                struct ssa_value *same = fold(func, insn);
                if (!same)
                    continue;
                insn->dst[0]->same = same;
                ssa_remove(insn);
                changed = true;
            }
        }
    }
    ssa_apply_replacements(func);
}
