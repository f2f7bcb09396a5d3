#include "emu/device/verify.h"

#include "base/debug.h"

#include <string.h>

/* A function of the device runtime that we lack stops only the kernels that can reach it. */
static bool is_provided(const char *name)
{
    static const char *const services[] = {
#define LANE_ROUTINE(name)
#define WARP_ROUTINE(name)
#define ROUTINE(name)
#define SERVICE(ptx, name) #ptx,
#include "jit/routines.def"
    };
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (strcmp(services[i], name) == 0)
            return true;
    return strncmp(name + strspn(name, "_"), "cuda", strlen("cuda")) == 0;
}

static bool check_references(const struct ptx_insn *insn, struct ptx_error *error)
{
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const struct ptx_operand *operand = &insn->operands[i];
        if (operand->kind == PTX_OPERAND_FUNCTION && !operand->function->defined &&
            !is_provided(operand->function->name))
            return ptx_error_set(error, PTX_MALFORMED,
                                 "the function %s is not defined, at PTX line %u",
                                 operand->function->name, insn->line);
    }
    return true;
}

static bool has_narrow_address(const struct ptx_function *function, const struct ptx_insn *insn)
{
    if (insn->op == OP_CVTA)
        return insn->types[0] == PTX_U32;
    /* ptxas lets those of copies and matrices pass. */
    const char *name = insn->op == OP_UNKNOWN ? "" : ptx_ops[insn->op].spelling;
    if ((insn->space != PTX_GENERIC && insn->space != PTX_GLOBAL) || strcmp(name, "cp") == 0 ||
        strstr(name, "matrix"))
        return false;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const struct ptx_operand *operand = &insn->operands[i];
        if (operand->kind == PTX_OPERAND_ADDRESS && operand->items->kind == PTX_OPERAND_REG &&
            ptx_type_bits(function->registers[operand->items->reg].type) == 32)
            return true;
    }
    return false;
}

static bool check_function(const struct ptx_function *function, uint32_t capability,
                           struct ptx_error *error)
{
    for (const struct ptx_insn *insn = function->insns;
         insn < function->insns + function->insn_count; insn++) {
        if (!check_references(insn, error))
            return false;
        if (capability >= 90 && has_narrow_address(function, insn))
            return ptx_error_set(
                error, PTX_MALFORMED,
                "from sm_90 on, a global or generic address needs 64 bits, at PTX line %u",
                insn->line);
    }
    return true;
}

bool emu_verify_module(struct ptx_module *module, uint32_t capability, struct ptx_error *error)
{
    if (!ptx_module_check(module, error))
        return false;
    for (uint32_t i = 0; i < module->function_count; i++)
        if (!check_function(module->functions[i], capability, error))
            return false;
    return true;
}
