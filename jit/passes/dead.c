/* Removes the instructions that no effect needs. It marks what the effects use, and what that uses
 * in turn, so variables that only feed each other go too. */
#include "jit/passes/passes.h"

struct marking {
    bool *is_needed; /* by id */
    const struct lane_value **work;
    uint32_t work_count;
    struct setting {
        const struct lane_insn *insn;
        const struct setting *next;
    } const **settings; /* by id: each variable's */
};

static bool has_effect(const struct lane_insn *insn)
{
    return insn->op != LANE_SET && ((insn->flags & LANE_ORDERED) ||
                                    !(lane_ops[insn->op].traits & (LANE_IS_PURE | LANE_IS_READS)));
}

static void need_sources(struct marking *m, const struct lane_insn *insn)
{
    for (unsigned i = 0; i < insn->src_count; i++) {
        const struct lane_value *value = insn->src[i];
        if (value->def && !m->is_needed[value->id])
            m->is_needed[(m->work[m->work_count++] = value)->id] = true;
    }
}

static bool is_needed(const struct marking *m, const struct lane_insn *insn)
{
    bool needed = insn->op == LANE_SET ? m->is_needed[insn->src[0]->id] : has_effect(insn);
    for (unsigned i = 0; i < insn->dst_count; i++)
        needed |= m->is_needed[insn->dst[i].id];
    return needed;
}

void lane_remove_dead(struct lane_func *func)
{
    struct arena *arena = func->program->arena;
    struct marking m = {ARENA_NEW(arena, bool, func->value_count),
                        ARENA_NEW(arena, const struct lane_value *, func->value_count), 0,
                        ARENA_NEW(arena, const struct setting *, func->value_count)};
    lane_foreach_bb (bb, func) {
        lane_foreach_insn (insn, bb) {
            if (has_effect(insn))
                need_sources(&m, insn);
            if (insn->op != LANE_SET)
                continue;
            struct setting *setting = ARENA_NEW(arena, struct setting, 1);
            *setting = (struct setting){insn, m.settings[insn->src[0]->id]};
            m.settings[insn->src[0]->id] = setting;
        }
    }
    while (m.work_count > 0) {
        const struct lane_value *value = m.work[--m.work_count];
        need_sources(&m, value->def);
        for (const struct setting *setting = m.settings[value->id]; setting;
             setting = setting->next)
            need_sources(&m, setting->insn);
    }
    lane_foreach_bb (bb, func) {
        struct lane_insn *previous = NULL;
        lane_foreach_insn (insn, bb) {
            if (is_needed(&m, insn))
                previous = insn;
            else
                lane_remove(previous, insn);
        }
    }
}
