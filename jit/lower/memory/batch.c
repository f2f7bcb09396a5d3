/* Emits an ssa_batch in two versions, of which the usual one is as in a plain run:
 *
 *     if some group is outside its valid range
 *         the hook sees the first load of each such group, and may grant the range
 *         if that has not settled them all
 *             the instructions, with a hook for each other load of those groups; go to the end
 *     the instructions */
#include "jit/lower/memory/address.h"

struct batch {
    const struct ssa_batch *plan;
    enum { PLAIN, HOOKED, EMITTED } stage;
    /* By group. */
    struct address addresses[SSA_MOST_GROUPS];
    struct val passes[SSA_MOST_GROUPS];
    struct val lanes[SSA_MOST_GROUPS]; /* of its first load */
};

static unsigned bytes_of(const struct ssa_insn *load)
{
    return load->dst_count * ptx_type_bits(load->ptx->types[0]) / 8;
}

static void take_in_hand(struct emitter *e, const struct ssa_insn *load)
{
    e->insn = load;
    e->b.site = load->site;
}

static struct val passes(struct emitter *e, struct address address)
{
    return address.test ? range_passes(e, address.test) : bld_imm(&e->b, PTX_PRED, 0);
}

static struct val test_groups(struct emitter *e, struct batch *batch)
{
    struct val all = bld_imm(&e->b, PTX_PRED, 1);
    for (uint32_t i = 0; i < batch->plan->group_count; i++) {
        const struct ssa_group *group = &batch->plan->groups[i];
        const struct ssa_insn *load = group->first;
        struct address *address = &batch->addresses[i];
        struct runs runs;
        take_in_hand(e, load);
        *address = (struct address){.space = load->ptx->space, .value = load->src[0].value};
        range_prepare(e, address, address_runs(e, *address, &runs) ? &runs : NULL, JIT_LOAD,
                      bytes_of(load), group);
        all = bld_and(&e->b, all, passes(e, *address));
    }
    return all;
}

/* Returns whether the plain version will do after all. Each group is tested again, since the usual
 * path would otherwise have to keep all the answers. */
static struct val ask_hook(struct emitter *e, struct batch *batch)
{
    struct builder *b = &e->b;
    struct val all = bld_imm(b, PTX_PRED, 1);
    for (uint32_t i = 0; i < batch->plan->group_count; i++) {
        const struct ssa_group *group = &batch->plan->groups[i];
        struct address address = batch->addresses[i];
        take_in_hand(e, group->first);
        struct bld_branch outside = {0};
        if (batch->plan->group_count > 1)
            outside = bld_if(b, bld_not(b, passes(e, address)), false);
        struct val answers[] = {address_check(e, address, JIT_LOAD, bytes_of(group->first)),
                                bld_imm(b, PTX_PRED, 1)};
        if (group->count > 1)
            answers[1] = passes(e, address);
        if (batch->plan->group_count > 1)
            bld_end_if(b, outside, answers, BLD_VALUES(b->active, bld_imm(b, PTX_PRED, 1)));
        batch->lanes[i] = answers[0];
        batch->passes[i] = answers[1];
        all = bld_and(b, all, bld_and(b, answers[1], bld_cmp(b, MOD_EQ, answers[0], b->active)));
    }
    return all;
}

struct val batch_lanes(struct emitter *e, struct address address, unsigned bytes)
{
    struct builder *b = &e->b;
    const struct batch *batch = e->batch;
    size_t group = (size_t)(e->insn->group - batch->plan->groups);
    if (batch->stage == PLAIN)
        return (struct val){0};
    if (e->insn->group->first == e->insn)
        return batch->lanes[group];
    struct bld_branch outside = bld_if(b, bld_not(b, batch->passes[group]), false);
    struct val lanes = address_check(e, address, JIT_LOAD, bytes);
    bld_end_if(b, outside, &lanes, &b->active, 1);
    return lanes;
}

/* All that stands for the results of the batch's instructions, as one arm has made it. */
struct results {
    struct val *values;
    struct lane_value ***places;
    unsigned count;
};

static void add_result(struct emitter *e, struct results *results, struct lane_value **place,
                       enum ptx_type type)
{
    unsigned count = results->count;
    if (!*place)
        return;
    ARENA_PUSH(e->b.arena, results->values, count, ((struct val){*place, type}));
    ARENA_PUSH(e->b.arena, results->places, results->count, place);
}

static void emit_arm(struct emitter *e, struct bld_branch *branch)
{
    const struct ssa_batch *plan = e->batch->plan;
    struct results results = {0};
    for (const struct ssa_insn *insn = plan->first; insn != plan->last->next; insn = insn->next) {
        emit_insn(e, insn);
        for (uint32_t i = 0; i < insn->dst_count; i++) {
            struct slot *slot = &e->slots[insn->dst[i]->id];
            for (unsigned part = 0; part < SSA_MAX_RUNS; part++)
                add_result(e, &results, &slot->parts[part], insn->dst[i]->type);
            add_result(e, &results, &slot->mask, PTX_U32);
            add_result(e, &results, &slot->holds, PTX_PRED);
        }
    }
    bld_end_arm(&e->b, branch, results.values, results.count);
    for (unsigned i = 0; i < results.count; i++)
        *results.places[i] = results.values[i].ref;
}

static void emit_batch(struct emitter *e, const struct ssa_batch *plan)
{
    struct builder *b = &e->b;
    struct batch *batch = e->batch = ARENA_NEW(b->arena, struct batch, 1);
    *batch = (struct batch){.plan = plan, .stage = HOOKED};
    struct bld_branch outside = bld_fork(b, bld_not(b, test_groups(e, batch)), LANE_RARE);
    struct lane_bb *hooked = bld_new_bb(b);
    e->on_rare_path = true;
    bld_branch(b, ask_hook(e, batch), outside.other, hooked, LANE_USUAL);
    bld_enter(b, hooked);
    emit_arm(e, &outside);
    e->on_rare_path = false;
    batch->stage = PLAIN;
    emit_arm(e, &outside);
    batch->stage = EMITTED;
}

bool emit_in_batch(struct emitter *e, const struct ssa_insn *insn)
{
    if (!e->batch && insn->kind == SSA_PTX && insn->group)
        emit_batch(e, insn->group->batch);
    if (!e->batch || e->batch->stage != EMITTED)
        return false;
    if (insn == e->batch->plan->last)
        e->batch = NULL;
    return true;
}
