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

bool emu_verify_module(struct ptx_module *module, struct ptx_error *error)
{
    if (!ptx_module_check(module, error))
        return false;
    for (uint32_t i = 0; i < module->function_count; i++)
        for (uint32_t at = 0; at < module->functions[i]->insn_count; at++)
            if (!check_references(&module->functions[i]->insns[at], error))
                return false;
    return true;
}
