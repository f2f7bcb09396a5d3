/* Turns lane instructions into steps, one for one. */
#include "jit/interp/step.h"

#include <string.h>

/* What a call takes of the stack besides its frame and scratch memory. */
enum { CALL_OVERHEAD = 512 };

struct translator {
    const struct step_set *set;
    const struct jit_symbols *symbols;
    struct arena *arena; /* for what is kept */
    const struct lane_func *func;
    struct lane_frame frame;
    operand *constant_places; /* by id, or 0 */
    const struct lane_value **constants;
    uint32_t constant_count, constant_bytes;
    struct step *steps;
    uint32_t step_count;
};

static const struct step_set *steps_for(const struct jit_target *target)
{
    static const struct step_set *const sets[] = {
        [JIT_BASELINE] = &steps_baseline, [JIT_AVX2] = &steps_avx2, [JIT_AVX512] = &steps_avx512};
    return sets[target->level];
}

/* ---- Choosing the step ---- */

static bool is_copy(enum lane_op op)
{
    return op == LANE_GET || op == LANE_SET || op == LANE_BALLOT || op == LANE_UNBALLOT ||
           op == LANE_OPAQUE || op == LANE_PIN || op == LANE_PARAM;
}

/* See step_table. */
static lane_type type_for_table(const struct lane_insn *insn)
{
    if ((insn->op >= LANE_CALL && insn->op <= LANE_CALL_C) || !(insn->dst_count + insn->src_count))
        return 0;
    bool by_source =
        !insn->dst_count || insn->op == LANE_REDUCE || *lane_ops[insn->op].signature == 'p';
    return by_source ? insn->src[insn->src_count - 1]->type : insn->dst->type;
}

static step_function *find_step(const struct step_set *set, const struct lane_insn *insn)
{
    lane_type type = type_for_table(insn);
    unsigned varies = lane_varies(type);
    unsigned width = lane_width(type);
    if (insn->op >= LANE_TRUNC && insn->op <= LANE_F2F)
        return (*set->conversions)[insn->op - LANE_TRUNC][varies][width]
                                  [lane_width(insn->src[0]->type)];
    enum lane_op op = is_copy(insn->op) ? LANE_GET : insn->op;
    for (unsigned i = 0; i < COUNT_OF(set->tables); i++)
        if ((*set->tables[i])[op][varies][width])
            return (*set->tables[i])[op][varies][width];
    return control_steps[op][varies][width];
}

/* ---- Operands ---- */

static operand place_of(struct translator *t, const struct lane_value *value)
{
    if (value->def)
        return t->frame.slots[value->id].offset;
    if (!t->constant_places[value->id]) {
        uint32_t bytes = lane_bytes(value->type);
        uint32_t alignment = bytes < 2 ? 2 : bytes < LANE_ALIGNMENT ? bytes : LANE_ALIGNMENT;
        uint32_t offset = (t->constant_bytes + alignment - 1) & -alignment;
        t->constant_places[value->id] = offset + 1;
        t->constant_bytes = offset + bytes;
        t->constants[t->constant_count++] = value;
    }
    return t->constant_places[value->id];
}

static void place_operands(struct translator *t, const struct lane_insn *insn, operand *places)
{
    for (unsigned i = 0; i < insn->dst_count; i++)
        *places++ = place_of(t, &insn->dst[i]);
    for (unsigned i = 0; i < insn->src_count; i++)
        *places++ = place_of(t, insn->src[i]);
}

static struct operand_list *new_list(struct translator *t, uint32_t count)
{
    return arena_alloc(t->arena, 1, sizeof(struct operand_list) + count * sizeof(operand));
}

static struct operand_list *list_operands(struct translator *t, const struct lane_insn *insn)
{
    struct operand_list *list = new_list(t, insn->dst_count + insn->src_count);
    list->imm = insn->name ? (int64_t)jit_symbol_address(t->symbols, insn->name) : insn->imm;
    list->dst_count = insn->dst_count;
    list->src_count = insn->src_count;
    list->run_count = lane_run_count(insn);
    list->ordered = insn->flags & LANE_ORDERED;
    for (unsigned i = 0; i < insn->src_count && i < LANE_MOST_ARGUMENTS; i++)
        list->count |= (uint32_t)(lane_bits(insn->src[i]->type) == 64) << i;
    place_operands(t, insn, list->items);
    return list;
}

/* Whether each aligned group of so many pieces stays together. */
static bool moves_in_groups(const struct lane_insn *insn, unsigned group)
{
    for (unsigned i = 0; i < lane_table_length(insn); i++)
        if (insn->table[i] != insn->table[i - i % group] / group * group + i % group)
            return false;
    return true;
}

static void translate_shuffle(struct translator *t, const struct lane_insn *insn, struct step *step)
{
    unsigned source_bytes = lane_bytes(insn->src[0]->type);
    unsigned group = 1;
    while (2 * group * insn->imm <= (source_bytes < LARGEST_PIECE ? source_bytes : LARGEST_PIECE) &&
           2 * group <= lane_table_length(insn) && moves_in_groups(insn, 2 * group))
        group *= 2;
    struct operand_list *list = new_list(t, lane_table_length(insn) / group);
    for (unsigned i = 0; i < lane_table_length(insn); i += group) {
        uint32_t offset = insn->table[i] * (uint32_t)insn->imm;
        operand source = place_of(t, insn->src[offset / source_bytes]);
        list->items[list->count++] = (source + offset % source_bytes) << 1 | (source & 1);
    }
    *step = (struct step){t->set->shuffles[__builtin_ctzll(group * insn->imm)],
                          {place_of(t, insn->dst)},
                          .data = list};
}

static void fill_in(struct translator *t, const struct lane_insn *insn, struct step *step)
{
    switch (insn->op) {
    case LANE_LOAD ... LANE_SCATTER_ADD:
    case LANE_CALL ... LANE_CALL_C:
        step->data = list_operands(t, insn);
        return;
    case LANE_SPREAD:
        if (insn->src_count == 1)
            break;
        step->operands[0] = place_of(t, insn->dst);
        step->data = list_operands(t, insn);
        return;
    case LANE_FIELD:
    case LANE_SET_FIELD:
        step->operands[3] = __builtin_ctz(insn->flags) - LANE_BIT_OF_WARP;
        break;
    case LANE_PARAM:
        step->operands[1] = (operand)(insn->imm * sizeof(uint64_t));
        break;
    case LANE_SCRATCH:
        step->imm = t->frame.scratch_offsets[insn->imm];
        break;
    case LANE_ROUTINE:
        step->imm = (int64_t)jit_symbol_address(t->symbols, insn->name);
        break;
    case LANE_FENCE:
        step->imm = insn->flags & LANE_ORDERED;
        break;
    default:
        break;
    }
    place_operands(t, insn, step->operands);
}

/* ---- Functions ---- */

static bool needs_no_step(const struct lane_insn *insn)
{
    if (insn->op == LANE_JUMP)
        return insn->bb->succ[0]->id == insn->bb->id + 1;
    return insn->op == LANE_VAR || insn->op == LANE_PREFETCH || insn->op == LANE_LINE ||
           insn->op == LANE_WARPS;
}

/* A jump gets its targets' positions, which link_jumps turns into distances. */
static bool translate_insn(struct translator *t, const struct lane_insn *insn)
{
    if (needs_no_step(insn))
        return true;
    struct step *step = &t->steps[t->step_count++];
    if (insn->op == LANE_SHUFFLE) {
        translate_shuffle(t, insn, step);
    } else if (insn == insn->bb->last) {
        step->run = insn->op == LANE_JUMP     ? step_jump
                    : insn->op == LANE_BRANCH ? step_branch
                                              : step_return;
        place_operands(t, insn, step->operands);
        for (unsigned i = 0; i < lane_succ_count(insn->bb); i++)
            step->operands[2 + i] = insn->bb->succ[i]->id;
    } else {
        *step = (struct step){find_step(t->set, insn), .imm = insn->imm};
        fill_in(t, insn, step);
    }
    return step->run;
}

static void link_jumps(struct translator *t, const uint32_t *starts)
{
    for (uint32_t i = 0; i < t->step_count; i++) {
        struct step *step = &t->steps[i];
        for (unsigned n = 2; n < 4 && (step->run == step_jump || step->run == step_branch); n++)
            step->operands[n] = starts[step->operands[n]] - i;
    }
}

static const uint8_t *gather_constants(const struct translator *t)
{
    uint8_t *memory = arena_alloc(t->arena, 1, t->constant_bytes + LANE_ALIGNMENT);
    memory += -(uintptr_t)memory & (LANE_ALIGNMENT - 1);
    for (uint32_t i = 0; i < t->constant_count; i++) {
        const struct lane_value *value = t->constants[i];
        memcpy(memory + t->constant_places[value->id] - 1, value->bytes, lane_bytes(value->type));
    }
    return memory;
}

static uint32_t count_steps(const struct translator *t)
{
    uint32_t count = 0;
    lane_foreach_bb (bb, t->func) {
        count += lane_is_resume_point(&t->frame, bb);
        lane_foreach_insn (insn, bb)
            count += !needs_no_step(insn);
    }
    return count;
}

static const struct lane_insn *translate_func(struct translator *t, uint32_t index,
                                              struct interp_func *out)
{
    const struct lane_func *func = t->func;
    struct arena *scratch = func->program->arena;
    uint32_t *starts = ARENA_NEW(scratch, uint32_t, func->bb_count);
    t->frame = lane_lay_out_frame(func);
    t->constant_places = ARENA_NEW(scratch, operand, func->value_count);
    t->constants = ARENA_NEW(scratch, const struct lane_value *, func->constant_count);
    t->steps = ARENA_NEW(t->arena, struct step, count_steps(t));
    lane_foreach_bb (bb, func) {
        starts[bb->id] = t->step_count;
        if (lane_is_resume_point(&t->frame, bb))
            t->steps[t->step_count++] =
                (struct step){step_resume_point, .imm = (int64_t)JIT_RESUME_POINT(index, bb->id)};
        lane_foreach_insn (insn, bb)
            if (!translate_insn(t, insn))
                return insn;
    }
    link_jumps(t, starts);
    *out =
        (struct interp_func){t->steps, gather_constants(t), t->frame.bytes, t->frame.scratch_bytes};
    return NULL;
}

const struct lane_insn *interp_translate(struct interp_program *program,
                                         const struct lane_program *lanes,
                                         const struct jit_symbols *symbols, struct arena *arena)
{
    struct interp_func *funcs = ARENA_NEW(arena, struct interp_func, lanes->func_count);
    program->funcs = funcs;
    for (uint32_t i = 0; i < lanes->func_count; i++) {
        struct translator t = {.set = steps_for(symbols->target),
                               .symbols = symbols,
                               .arena = arena,
                               .func = lanes->funcs[i]};
        const struct lane_insn *culprit = translate_func(&t, i, &funcs[i]);
        if (culprit)
            return culprit;
        program->step_count += t.step_count;
        program->stack_bytes += funcs[i].frame_bytes + funcs[i].scratch_bytes + CALL_OVERHEAD;
    }
    return NULL;
}

bool interp_evaluate(const struct lane_insn *insn, const struct jit_target *target, void *result)
{
    bool is_simple = insn->op < LANE_OPAQUE ||
                     (insn->op >= LANE_EXTRACT && insn->op <= LANE_PERMUTE) ||
                     insn->op == LANE_REDUCE || (insn->op == LANE_SPREAD && insn->src_count == 1);
    step_function *run = is_simple ? find_step(steps_for(target), insn) : NULL;
    if (!run)
        return false;
    struct step step = {run, .imm = insn->imm};
    _Alignas(LANE_ALIGNMENT) uint8_t frame[COUNT_OF(step.operands)][LANE_MOST_BYTES];
    for (unsigned i = 0; i < insn->src_count; i++) {
        step.operands[1 + i] = (1 + i) * sizeof frame[0];
        memcpy(frame[1 + i], insn->src[i]->bytes, lane_bytes(insn->src[i]->type));
    }
    run(&step, &(struct machine){.bases = {frame[0]}});
    memcpy(result, frame[0], lane_bytes(insn->dst->type));
    return true;
}
