/* The passes, in order. */
#include "jit/ssa/races.h"

static void validate_all(const struct ssa_program *program, const char *pass)
{
    for (uint32_t i = 0; i < program->func_count && debug_enabled(DEBUG_VALIDATE); i++)
        ssa_validate(program->funcs[i], pass);
}

static void run_passes(struct ssa_func *func)
{
    static const struct {
        const char *name;
        void (*run)(struct ssa_func *func);
    } passes[] = {
        {"making SSA", ssa_make_ssa},
        {"simplifying", ssa_simplify},
        {"rewriting idioms", ssa_rewrite_idioms},
        {"tabulating threads", ssa_tabulate_threads},
        {"joining pairs", ssa_join_pairs},
        {"removing dead code", ssa_remove_dead},
        {"contracting", ssa_contract},
        {"fixing NaNs", ssa_fix_nans},
        {"interleaving", ssa_interleave_locals},
        {"removing dead code", ssa_remove_dead},
        {"narrowing loads", ssa_narrow_loads},
        {"sparing results", ssa_spare_results},
    };
    ssa_structure(func);
    for (unsigned i = 0; i < COUNT_OF(passes); i++) {
        passes[i].run(func);
        if (debug_enabled(DEBUG_VALIDATE))
            ssa_validate(func, passes[i].name);
    }
}

static void settle_races(struct ssa_program *program)
{
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_guess_copies(program->funcs[i]);
    struct ssa_origins origins = ssa_find_origins(program);
    ssa_find_overlaps(program, &origins);
    ssa_hold_outputs(program, &origins);
    validate_all(program, "holding outputs");
    ssa_order_neighbours(program);
    validate_all(program, "ordering neighbours");
    ssa_keep_lines_whole(program, &origins);
    validate_all(program, "keeping lines whole");
}

void ssa_build(struct ssa_program *program)
{
    ssa_translate(program);
    for (uint32_t i = 0; i < program->func_count; i++)
        run_passes(program->funcs[i]);
    ssa_add_polls(program);
    validate_all(program, "adding polls");
    ssa_analyze_lanes(program);
    if (!program->spec->branch_order)
        settle_races(program);
    ssa_name_convergence(program);
    validate_all(program, "naming convergence");
    ssa_allow_balancing(program);
    ssa_consider_serial(program);
    if (program->serial)
        ssa_analyze_lanes(program);
    validate_all(program, "analyzing lanes");
    for (uint32_t i = 0; i < program->func_count; i++)
        ssa_join_fields(program->funcs[i]);
    validate_all(program, "joining fields");
    ssa_instrument(program);
    for (uint32_t i = 0; i < program->func_count; i++) {
        ssa_find_patterns(program->funcs[i]);
        ssa_rule_out_subnormals(program->funcs[i]);
    }
    if (debug_enabled_for(DEBUG_IR, program->kernel->entry->name))
        for (uint32_t i = 0; i < program->func_count; i++)
            ssa_print(program->funcs[i], NULL, stderr);
}
