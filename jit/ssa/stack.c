/* alloca, stacksave and stackrestore. Their stack grows down from the end of a lane's local memory,
 * as far as cudaLimitStackSize allows. The last word there holds how many bytes are in use. */
#include "jit/ssa/translate.h"

enum { HEADER = 16, USUAL_ALIGNMENT = 8 };

static bool uses_stack(const struct ptx_function *f)
{
    for (const struct ptx_insn *insn = f->insns; insn < f->insns + f->insn_count; insn++)
        if (insn->op == OP_ALLOCA || insn->op == OP_STACKSAVE || insn->op == OP_STACKRESTORE)
            return true;
    return false;
}

static struct ssa_value *header(struct body *body)
{
    return ssa_simple(body->at, SSA_STACK, PTX_U64, 0, NULL);
}

static struct ssa_value *constant(struct body *body, uint64_t bits)
{
    return ssa_const(body->at->func, PTX_U64, bits);
}

struct ssa_value *stack_enter(struct body *body)
{
    struct ssa_program *program = body->at->func->program;
    if (!body->ptx->is_kernel)
        return program->alloca_room && uses_stack(body->ptx)
                   ? access_local(body, PTX_U64, header(body), NULL)
                   : NULL;
    for (uint32_t i = 0; i < program->kernel->function_count; i++)
        if (uses_stack(program->kernel->functions[i]))
            program->alloca_room = program->spec->stack_bytes + HEADER;
    if (program->alloca_room)
        access_local(body, PTX_U64, header(body), constant(body, 0));
    return NULL;
}

void stack_leave(struct body *body, struct ssa_value *saved)
{
    if (saved)
        access_local(body, PTX_U64, header(body), saved);
}

/* Faults unless `used` is within the limit. */
static void set_used(struct body *body, struct ssa_value *used)
{
    struct ssa_cursor *at = body->at;
    struct ssa_value *allowed =
        ssa_binary(at, OP_MIN, used, constant(body, at->func->program->spec->stack_bytes));
    struct ssa_bb *fits = ssa_new_bb(at->func);
    struct ssa_bb *overflows = ssa_new_bb(at->func);
    ssa_branch(at->func, at->bb, ssa_equal(at, allowed, used), fits, overflows);
    at->bb = overflows;
    translate_fault(body, JIT_FAULT_STACK_OVERFLOW, NULL);
    at->bb = fits;
    access_local(body, PTX_U64, header(body), used);
}

void translate_stack(struct body *body, const struct ptx_insn *insn)
{
    struct ssa_cursor *at = body->at;
    unsigned bits = ptx_type_bits(insn->types[0]);
    struct ssa_value *end = header(body);
    if (insn->op == OP_STACKRESTORE) {
        struct ssa_value *used = ssa_binary(at, OP_SUB, ssa_resize(at, end, bits, false),
                                            translate_read(body, insn->operands));
        set_used(body, ssa_resize(at, used, 64, false));
        return;
    }
    struct ssa_value *top = ssa_binary(at, OP_SUB, end, access_local(body, PTX_U64, end, NULL));
    if (insn->op == OP_ALLOCA) {
        uint64_t alignment = insn->operand_count > 2 ? insn->operands[2].bits : USUAL_ALIGNMENT;
        if (alignment == 0 || (alignment & (alignment - 1)))
            translate_refuse(body, PTX_MALFORMED, "the alignment is no power of two");
        struct ssa_value *size =
            ssa_resize(at, translate_read(body, &insn->operands[1]), 64, false);
        top = ssa_binary(at, OP_AND, ssa_binary(at, OP_SUB, top, size), constant(body, -alignment));
        set_used(body, ssa_binary(at, OP_SUB, end, top));
    }
    translate_write(body, insn->operands, ssa_resize(at, top, bits, false));
}
