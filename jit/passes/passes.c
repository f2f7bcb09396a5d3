/* The passes, in order. */
#include "jit/passes/passes.h"

enum { ALWAYS = DEBUG_FLAG_COUNT };

static bool validate(const struct lane_program *program, const char *pass, struct ptx_error *error)
{
    const struct lane_insn *culprit;
    const char *fault = lane_validate(program, &culprit);
    if (!fault)
        return true;
    lane_print(program, culprit, stderr);
    return ptx_error_set(error, PTX_UNSUPPORTED, "a fault in hostwarp: after %s, in the lane IR %s",
                         pass, fault);
}

bool lane_run_passes(struct lane_program *program, struct ptx_error *error)
{
    static const struct {
        const char *name;
        void (*run)(struct lane_func *func);
        unsigned off; /* an enum debug_flag */
    } passes[] = {
        {"lowering", lane_tidy_blocks, ALWAYS},
        {"sharing subexpressions", lane_share_subexpressions, DEBUG_NO_SHARING},
        {"removing dead code", lane_remove_dead, ALWAYS},
        {"making sweeps", lane_make_sweeps, ALWAYS},
        {"cutting regions", lane_cut_regions, DEBUG_NO_REGIONS},
    };
    uint64_t debug = program->debug;
    for (unsigned i = 0; i < COUNT_OF(passes); i++) {
        if (debug >> passes[i].off & 1)
            continue;
        for (uint32_t n = 0; n < program->func_count; n++)
            passes[i].run(program->funcs[n]);
        if ((debug >> DEBUG_VALIDATE & 1) && !validate(program, passes[i].name, error))
            return false;
    }
    return true;
}
