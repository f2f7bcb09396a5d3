/* Prepares a kernel's accesses for `check`: what the hook is told of each, which of them cannot
 * race, and which share a test of their valid range. All but the first only save time, and are left
 * out without JIT_HOOK_VALID_RANGES. */
#include "jit/ssa/instrument.h"

#include "jit/ssa/races.h"

enum { MOST_OPEN_GROUPS = 16, FARTHEST_MEMBER = 1 << 16 };

/* A group that later loads may still join. */
struct open_group {
    struct ssa_group *group;
    const struct ssa_value *base;
    int64_t offset; /* of its first load */
};

/* Returns NULL for a constant address. */
static const struct ssa_value *split_address(const struct ssa_value *address, int64_t *offset)
{
    uint64_t sum = 0;
    for (; ssa_is_op(address->def, OP_ADD) && !address->def->src[1].value->def;
         address = address->def->src[0].value)
        sum += address->def->src[1].value->bits;
    *offset = ssa_sign_extend(address->def ? sum : sum + address->bits, ssa_bits(address));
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
           !((x->imm ^ y->imm) & (JIT_ACCESS_RACE_FREE | JIT_ACCESS_STRONG));
}

static bool join(const struct open_group *open, struct ssa_insn *load)
{
    int64_t offset = 0;
    struct ssa_group *group = open->group;
    if (!group || split_address(load->src[0].value, &offset) != open->base ||
        !are_alike(group->first, load))
        return false;
    int64_t distance = (int64_t)((uint64_t)offset - (uint64_t)open->offset);
    if (distance < -FARTHEST_MEMBER || distance > FARTHEST_MEMBER || distance % load_bytes(load))
        return false;
    group->lowest = distance < group->lowest ? (int32_t)distance : group->lowest;
    group->highest = distance > group->highest ? (int32_t)distance : group->highest;
    load->group = group;
    return true;
}

static struct open_group open_group(struct ssa_program *program, struct ssa_insn *load)
{
    struct open_group open = {.group = ARENA_NEW(program->arena, struct ssa_group, 1)};
    *open.group = (struct ssa_group){.first = load, .id = program->group_count++};
    open.base = split_address(load->src[0].value, &open.offset);
    load->group = open.group;
    return open;
}

/* A copy may make memory undefined again, and at a wait other warps may do so. */
static bool keeps_ranges(const struct ssa_insn *insn)
{
    return ssa_is_pure(insn) || ssa_is_load(insn) ||
           (ssa_is_op(insn, OP_ST) && !JIT_ACCESS_COPY_OF(insn->imm));
}

static void group_loads(struct ssa_program *program, const struct ssa_bb *bb)
{
    struct open_group open[MOST_OPEN_GROUPS];
    unsigned count = 0;
    ssa_foreach_insn (insn, bb) {
        count = keeps_ranges(insn) ? count : 0;
        if (!ssa_is_load(insn) || insn->ptx->space == PTX_LOCAL || load_bytes(insn) == 0)
            continue;
        bool has_joined = false;
        for (unsigned i = 0; i < count && i < MOST_OPEN_GROUPS && !has_joined; i++)
            has_joined = join(&open[i], insn);
        if (!has_joined)
            open[count++ % MOST_OPEN_GROUPS] = open_group(program, insn);
    }
}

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
        ssa_foreach_bb (bb, program->funcs[i])
            group_loads(program, bb);
}
