/* Prepares a kernel's accesses for `check`: what the hook is told of each, which of them cannot
 * race, and which are tested together. All but the first only save time, and are left out without
 * JIT_HOOK_VALID_RANGES. */
#include "jit/ssa/instrument.h"

void ssa_instrument(struct ssa_program *program)
{
    uint32_t hooks = program->spec->hooks;
    for (uint32_t i = 0; i < program->func_count && (hooks & JIT_HOOK_USES); i++)
        ssa_describe_uses(program->funcs[i]);
    if (!(hooks & JIT_HOOK_VALID_RANGES))
        return;
    if (hooks & JIT_HOOK_SYNC) {
        ssa_mark_race_free(program);
        ssa_find_outputs(program);
    }
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_batch_loads(program->funcs[i]);
}
