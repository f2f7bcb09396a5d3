/* Prints the IR, with lane shapes and masks once they are known. */
#include "jit/ssa/ssa.h"

#include <inttypes.h>

#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

static void print_value(const struct ssa_value *value, FILE *out)
{
    if (value->def)
        PRINT(" %%%u", value->id);
    else if (value->undefined)
        PRINT(" undefined");
    else
        PRINT(" %#" PRIx64, value->bits);
}

static void print_shape(const struct ssa_value *value, FILE *out)
{
    struct ssa_shape shape = value->shape;
    if (shape.kind == SSA_UNSET)
        return;
    if (ssa_is_uniform(value))
        PRINT("\t; uniform");
    else if (shape.kind == SSA_REGULAR)
        PRINT("\t; stride %" PRId64 " in %sruns of %u", shape.stride, shape.repeats ? "equal " : "",
              shape.run);
    else if (shape.guessed)
        PRINT("\t; varying, perhaps stride %" PRId64, shape.stride);
    else
        PRINT("\t; varying");
    if (shape.guard)
        PRINT(", if %%%u did not wrap", shape.guard->id);
    if (shape.zeros)
        PRINT(", %u zeros", shape.zeros);
}

static void print_name(const struct ssa_insn *insn, FILE *out)
{
    static const char *const names[] = {
#define KIND(id, name, pure) name,
#include "jit/ssa/kinds.def"
#undef KIND
    };
    PRINT(" %s", insn->kind == SSA_PTX ? ptx_ops[insn->ptx->op].spelling : names[insn->kind]);
    if (insn->kind == SSA_PTX) {
        for (unsigned i = 0; i < PTX_MAX_MODS && insn->ptx->mods[i]; i++)
            PRINT(".%s", ptx_mod_spellings[insn->ptx->mods[i]]);
        for (unsigned i = 0; i < PTX_MAX_TYPES && insn->ptx->types[i]; i++)
            PRINT(".%s", ptx_types[insn->ptx->types[i]].spelling);
    } else if (insn->kind == SSA_SREG) {
        PRINT(" %s", ptx_sregs[insn->imm].spelling);
    } else if (insn->kind == SSA_CALL || insn->kind == SSA_SERVICE) {
        PRINT(" %s", insn->kind == SSA_CALL ? insn->callee->ptx->name : insn->routine);
    } else if (insn->imm) {
        PRINT("[%" PRIu64 "]", insn->imm);
    }
}

static void print_insn(const struct ssa_insn *insn, bool marked, FILE *out)
{
    PRINT(marked ? ">>>" : "   ");
    for (uint32_t i = 0; i < insn->dst_count; i++)
        PRINT(" %%%u:%s", insn->dst[i]->id, ptx_types[insn->dst[i]->type].spelling);
    if (insn->dst_count)
        PRINT(" =");
    print_name(insn, out);
    for (uint32_t i = 0; i < insn->src_count; i++)
        print_value(insn->src[i].value, out);
    if (insn->dst_count)
        print_shape(insn->dst[0], out);
    PRINT("\n");
}

static void print_bbs(const char *label, struct ssa_bb *const *bbs, uint32_t count, FILE *out)
{
    for (uint32_t i = 0; i < count; i++)
        PRINT("%s bb%u", i ? "" : label, bbs[i]->id);
}

static void print_end(const struct ssa_bb *bb, FILE *out)
{
    static const char *const ends[] = {
        [SSA_JUMP] = "jump", [SSA_BRANCH] = "branch", [SSA_EXIT_IF] = "exit if",
        [SSA_EXIT] = "exit", [SSA_RETURN] = "return",
    };
    PRINT("    %s%s", ends[bb->end], bb->end == SSA_EXIT_IF && !bb->exit_when ? " not" : "");
    if (bb->cond)
        print_value(bb->cond, out);
    print_bbs("", bb->succ, bb->succ_count, out);
    PRINT("\n");
}

void ssa_print(const struct ssa_func *func, const struct ssa_insn *culprit, FILE *out)
{
    PRINT("%s:\n", func->ptx->name);
    ssa_foreach_bb (bb, func) {
        PRINT("  bb%u:", bb->id);
        print_bbs(" from", bb->preds, bb->pred_count, out);
        if (ssa_is_header(bb))
            PRINT(", loops until bb%u", bb->loop->latch->id);
        if (bb->mask_of && bb->mask_of != bb)
            PRINT(", mask of bb%u", bb->mask_of->id);
        print_bbs(", lanes wait at", bb->waiting.items, bb->waiting.count, out);
        PRINT("\n");
        ssa_foreach_insn (insn, bb)
            print_insn(insn, insn == culprit, out);
        print_end(bb, out);
    }
}
