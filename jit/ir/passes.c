/* The passes, in order. */
#include "jit/ir/races.h"

static void validate_all(const struct ir_program *program, const char *pass)
{
    for (uint32_t i = 0; i < program->func_count && debug_enabled(DEBUG_VALIDATE); i++)
        ir_validate(program->funcs[i], pass);
}

static void run_passes(struct ir_func *func)
{
    static const struct {
        const char *name;
        void (*run)(struct ir_func *func);
    } passes[] = {
        {"making SSA", ir_make_ssa},
        {"simplifying", ir_simplify},
        {"rewriting idioms", ir_rewrite_idioms},
        {"removing dead code", ir_remove_dead},
        {"contracting", ir_contract},
        {"fixing NaNs", ir_fix_nans},
        {"interleaving", ir_interleave_locals},
        {"removing dead code", ir_remove_dead},
        {"narrowing loads", ir_narrow_loads},
    };
    ir_structure(func);
    for (unsigned i = 0; i < COUNT_OF(passes); i++) {
        passes[i].run(func);
        if (debug_enabled(DEBUG_VALIDATE))
            ir_validate(func, passes[i].name);
    }
}

static void settle_races(struct ir_program *program)
{
    for (uint32_t i = 0; i < program->func_count; i++)
        ir_guess_copies(program->funcs[i]);
    struct ir_origins origins = ir_find_origins(program);
    ir_find_overlaps(program, &origins);
    ir_hold_outputs(program, &origins);
    validate_all(program, "holding outputs");
    ir_order_neighbours(program);
    validate_all(program, "ordering neighbours");
    ir_keep_lines_whole(program, &origins);
    validate_all(program, "keeping lines whole");
}

void ir_build(struct ir_program *program)
{
    ir_translate(program);
    for (uint32_t i = 0; i < program->func_count; i++)
        run_passes(program->funcs[i]);
    ir_add_polls(program);
    validate_all(program, "adding polls");
    ir_analyze_lanes(program);
    if (!program->spec->shuffle)
        settle_races(program);
    ir_name_convergence(program);
    validate_all(program, "naming convergence");
    program->serial = ir_is_better_serial(program);
    if (program->serial)
        ir_analyze_lanes(program);
    validate_all(program, "analyzing lanes");
    for (uint32_t i = 0; i < program->func_count; i++)
        ir_join_rows(program->funcs[i]);
    validate_all(program, "joining rows");
    for (uint32_t i = 0; i < program->func_count && (program->spec->hooks & JIT_HOOK_USES); i++)
        ir_describe_uses(program->funcs[i]);
    if (debug_enabled_for(DEBUG_IR, program->kernel->entry->name))
        for (uint32_t i = 0; i < program->func_count; i++)
            ir_print(program->funcs[i], NULL, stderr);
}
