/* Finds the PTX that a site names. */
#ifndef HOSTWARP_EMU_EXEC_SITE_H
#define HOSTWARP_EMU_EXEC_SITE_H

#include "emu/exec/launch.h"

static inline const struct ptx_module *module_of(const struct jit_warp *warp)
{
    return cluster_of(warp)->grid->config.code->kernel->module;
}

/* The site must be in the module. */
static inline const struct ptx_function *function_at(const struct ptx_module *module, jit_site site)
{
    return module->functions[site >> 32];
}

/* NULL if the site names no instruction of the module. */
static inline const struct ptx_insn *insn_at(const struct ptx_module *module, jit_site site)
{
    if (site >> 32 >= module->function_count)
        return NULL;
    const struct ptx_function *function = function_at(module, site);
    return (uint32_t)site < function->insn_count ? &function->insns[(uint32_t)site] : NULL;
}

#endif
