/* JIT_SUPPORT_DEBUGGER: the places at which a debugger can stop, from the PTX's .loc directives, or
 * else from its own lines. */
#include "jit/lower/emitter.h"

#include <string.h>

enum { AXES = 3 };

bool emits_lines(const struct emitter *e)
{
    return e->b.spec->supports & JIT_SUPPORT_DEBUGGER;
}

static struct ptx_loc loc_of(const struct ptx_insn *insn)
{
    return insn->loc ? *insn->loc : (struct ptx_loc){.file = "PTX", .line = insn->line};
}

/* The function whose source has this line: the one in hand, or one that nvcc has inlined. */
static const char *symbol_of(struct emitter *e, const struct ptx_loc *loc)
{
    if (!loc->inlined_at)
        return e->func->ptx->name;
    char symbol[4096] = "inlined";
    ptx_debug_string(&e->b.kernel->module->units[e->func->ptx->unit],
                     loc->function_label ? loc->function_label : "", symbol, sizeof symbol);
    return arena_strndup(e->b.arena, symbol, strlen(symbol));
}

static uint32_t add_place(struct emitter *e, const struct ptx_loc *loc)
{
    struct lane_program *lanes = e->b.func->program;
    if (!lanes->place_count)
        ARENA_PUSH(lanes->arena, lanes->places, lanes->place_count, (struct lane_place){0});
    struct lane_place place = {loc->file, symbol_of(e, loc), loc->line, loc->column,
                               loc->inlined_at ? add_place(e, loc->inlined_at) : 0};
    ARENA_PUSH(lanes->arena, lanes->places, lanes->place_count, place);
    return lanes->place_count - 1;
}

void lines_leave(struct emitter *e)
{
    e->b.place = 0;
}

void lines_resume(struct emitter *e)
{
    e->b.place = e->last_place;
}

void emit_line(struct emitter *e, const struct ssa_insn *insn)
{
    struct builder *b = &e->b;
    struct val shown[2 * AXES + 1] = {[2 * AXES] = b->active};
    lines_leave(e);
    struct val lane = bld_first_active(b, bld_lane_ids(b));
    for (unsigned axis = 0; axis < AXES; axis++) {
        shown[axis] = emit_sreg(e, SREG_CTAID_X + axis, lane);
        shown[AXES + axis] = emit_sreg(e, SREG_TID_X + axis, lane);
    }
    struct ptx_loc loc = loc_of(&e->func->ptx->insns[(uint32_t)insn->site]);
    b->place = e->last_place = add_place(e, &loc);
    bld_insn(b, LANE_LINE, 0, shown, COUNT_OF(shown));
}

void lines_begin_function(struct emitter *e)
{
    const struct ptx_function *function = e->func->ptx;
    e->b.place = e->last_place = 0;
    if (!emits_lines(e))
        return;
    struct ptx_loc loc = function->insn_count
                             ? loc_of(function->insns)
                             : (struct ptx_loc){.file = "PTX", .line = function->line};
    while (loc.inlined_at)
        loc = *loc.inlined_at;
    e->b.func->place = add_place(e, &loc);
}
