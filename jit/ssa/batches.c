/* Gathers loads into batches, so that the code between them has neither tests nor calls, and keeps
 * its values in registers as in a plain run. The 32 loads of a tiled product's unrolled loop become
 * one batch of two groups. A pure instruction that needs no load of a batch moves before it. */
#include "jit/ssa/instrument.h"

#include "jit/ssa/races.h"

/* In instructions. A batch is lowered twice, which is not worth it for a few loads far apart. */
enum { LONGEST_BATCH = 256, LONGEST_GAP = 16, FARTHEST_MEMBER = 1 << 16 };

struct batching {
    struct ssa_func *func;
    const struct ssa_batch **made_in; /* by value */
    struct ssa_batch *open;           /* or NULL */
    uint32_t length, gap;             /* of that batch, and since its last load */
};

/* Returns NULL for a constant address. */
static const struct ssa_value *split_address(const struct ssa_value *address, uint64_t *offset)
{
    for (*offset = 0; ssa_is_op(address->def, OP_ADD) && !address->def->src[1].value->def;
         address = address->def->src[0].value)
        *offset += address->def->src[1].value->bits;
    *offset += address->def ? 0 : address->bits;
    return address->def ? address : NULL;
}

static uint32_t load_bytes(const struct ssa_insn *load)
{
    return load->dst_count * ptx_type_bits(load->ptx->types[0]) / 8;
}

/* Whatever range the hook grants to one of them, it must be willing to grant to the other. */
static bool are_alike(const struct ssa_insn *x, const struct ssa_insn *y)
{
    return x->ptx->space == y->ptx->space && load_bytes(x) == load_bytes(y) &&
           !((x->imm ^ y->imm) & JIT_ACCESS_RACE_FREE);
}

static bool join_group(struct ssa_group *group, struct ssa_insn *load)
{
    uint64_t own = 0;
    uint64_t first = 0;
    if (split_address(load->src[0].value, &own) !=
            split_address(group->first->src[0].value, &first) ||
        !are_alike(group->first, load))
        return false;
    int64_t distance = ssa_sign_extend(own - first, ssa_bits(load->src[0].value));
    if (distance < -FARTHEST_MEMBER || distance > FARTHEST_MEMBER || distance % load_bytes(load))
        return false;
    group->lowest = distance < group->lowest ? (int32_t)distance : group->lowest;
    group->highest = distance > group->highest ? (int32_t)distance : group->highest;
    group->count++;
    load->group = group;
    return true;
}

static bool join_batch(struct ssa_batch *batch, struct ssa_insn *load)
{
    for (uint32_t i = 0; i < batch->group_count; i++)
        if (join_group(&batch->groups[i], load))
            return true;
    if (batch->group_count == SSA_MOST_GROUPS)
        return false;
    load->group = &batch->groups[batch->group_count++];
    *load->group = (struct ssa_group){.batch = batch, .first = load, .count = 1};
    return true;
}

static bool needs_batch(const struct batching *b, const struct ssa_insn *insn)
{
    for (uint32_t i = 0; i < insn->src_count; i++)
        if (insn->src[i].value->def && b->made_in[insn->src[i].value->id] == b->open)
            return true;
    return false;
}

static void move_before(struct ssa_insn *insn, struct ssa_insn *next)
{
    ssa_remove(insn);
    insn->prev = next->prev;
    insn->next = next;
    *(insn->prev ? &insn->prev->next : &insn->bb->first) = insn;
    next->prev = insn;
}

static void take_load(struct batching *b, struct ssa_insn *load)
{
    if (!b->open || needs_batch(b, load) || !join_batch(b->open, load)) {
        b->open = ARENA_NEW(b->func->program->arena, struct ssa_batch, 1);
        b->open->first = load;
        b->length = 0;
        join_batch(b->open, load);
    }
    b->open->last = load;
    b->gap = 0;
}

static bool is_batched(const struct jit_spec *spec, const struct ssa_insn *insn)
{
    return ssa_is_load(insn) && insn->ptx->space != PTX_LOCAL && load_bytes(insn) > 0 &&
           !insn->joins_fields && ssa_may_get_range(spec, insn, JIT_LOAD, insn->ptx->space);
}

static void take(struct batching *b, struct ssa_insn *insn)
{
    if (is_batched(b->func->program->spec, insn)) {
        take_load(b, insn);
    } else if (!b->open || !ssa_is_pure(insn)) {
        b->open = NULL;
        return;
    } else if (!needs_batch(b, insn)) {
        move_before(insn, b->open->first);
        return;
    }
    for (uint32_t i = 0; i < insn->dst_count; i++)
        b->made_in[insn->dst[i]->id] = b->open;
    if (++b->length > LONGEST_BATCH || ++b->gap > LONGEST_GAP)
        b->open = NULL;
}

void ssa_batch_loads(struct ssa_func *func)
{
    struct batching b = {func, .made_in = ARENA_NEW(func->program->arena, const struct ssa_batch *,
                                                    func->value_count)};
    ssa_foreach_bb (bb, func) {
        b.open = NULL;
        ssa_foreach_insn (insn, bb)
            take(&b, insn);
    }
}
