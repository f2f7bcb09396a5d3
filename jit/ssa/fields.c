/* Joins a block's accesses to neighbouring fields into one access of several items, like `ld.v4`.
 *
 * nvcc must keep them apart unless it knows their alignment. Here each would be a gather or
 * scatter, whereas a lane's joined fields move whole and are transposed in registers. Needs shapes,
 * and keeps them. */
#include "jit/ssa/shapes.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_MEMBERS = 64, MOST_ITEMS = 4, MOST_BYTES = 16, FARTHEST = 1 << 20, LOOKAHEAD = 512 };

struct member {
    struct ssa_insn *insn;
    struct ssa_value *base;
    int64_t offset;
};

/* Accesses that may all be made at the first load's place, or at the last store's. */
struct group {
    struct ssa_cursor at;
    struct member members[MOST_MEMBERS];
    unsigned count;
    int64_t size; /* of an item */
    /* Stores to fields of the same records, which later loads of other fields may overtake. */
    struct member passed[MOST_MEMBERS];
    unsigned passed_count;
};

static bool is_access(const struct ssa_insn *insn)
{
    return (ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_ST)) && !insn->ptx->order &&
           !insn->ptx->uncached && !ptx_has(insn->ptx, MOD_L2_CACHE_HINT);
}

static int64_t item_size(const struct ssa_insn *insn)
{
    return ptx_type_bits(insn->ptx->types[0]) / 8;
}

/* One item, in lanes that are not neighbours in memory. */
static bool is_candidate(const struct ssa_insn *insn)
{
    if (!is_access(insn) || insn->joins_fields || insn->src_count + insn->dst_count != 2 ||
        item_size(insn) > 8)
        return false;
    struct ssa_shape address = insn->src[0].value->shape;
    if (address.kind == SSA_REGULAR)
        return llabs(address.stride) > item_size(insn);
    return (item_size(insn) >= 4 || ssa_is_op(insn, OP_LD)) &&
           (!address.guessed || llabs(address.stride) > item_size(insn));
}

static struct member as_member(struct ssa_insn *insn)
{
    struct member member = {insn, insn->src[0].value, 0};
    while (ssa_is_op(member.base->def, OP_ADD) && !member.base->def->src[1].value->def) {
        const struct ssa_value *term = member.base->def->src[1].value;
        int64_t amount = ssa_sign_extend(term->bits, ssa_bits(term));
        if (amount > FARTHEST || amount < -FARTHEST)
            break;
        member.offset += amount;
        member.base = member.base->def->src[0].value;
    }
    return member;
}

/* Whether their order does not matter. */
static bool commute(const struct ssa_insn *access, const struct ssa_insn *other)
{
    if (ssa_is_pure(other))
        return true;
    if (!is_access(other))
        return false;
    enum ptx_space spaces[] = {access->ptx->space, other->ptx->space};
    return (ssa_is_op(access, OP_LD) && ssa_is_op(other, OP_LD)) || ptx_has(access->ptx, MOD_NC) ||
           ptx_has(other->ptx, MOD_NC) ||
           (spaces[0] != spaces[1] && spaces[0] != PTX_GENERIC && spaces[1] != PTX_GENERIC);
}

/* Whether no lane's load meets any lane's store, given that they have one base. */
static bool are_apart(struct member load, struct member store)
{
    int64_t stride = llabs(load.base->shape.stride);
    int64_t distance = ((load.offset - store.offset) % stride + stride) % stride;
    return distance >= item_size(store.insn) && stride - distance >= item_size(load.insn);
}

static bool may_pass(const struct group *group, struct ssa_insn *insn)
{
    const struct member *first = group->members;
    return ssa_is_op(first->insn, OP_LD) && ssa_is_op(insn, OP_ST) && is_candidate(insn) &&
           insn->ptx->space == first->insn->ptx->space && as_member(insn).base == first->base &&
           first->base->shape.kind == SSA_REGULAR && group->passed_count < MOST_MEMBERS;
}

static bool belongs(const struct group *group, struct ssa_insn *insn)
{
    const struct member *first = group->members;
    assert(first->insn);
    if (!is_candidate(insn) || insn->ptx->op != first->insn->ptx->op ||
        insn->ptx->space != first->insn->ptx->space || item_size(insn) != group->size ||
        ptx_has(insn->ptx, MOD_NC) != ptx_has(first->insn->ptx, MOD_NC))
        return false;
    struct member member = as_member(insn);
    for (unsigned i = 0; i < group->count; i++)
        if (group->members[i].offset == member.offset)
            return false;
    if (member.base != first->base || (member.offset - first->offset) % group->size != 0)
        return false;
    for (unsigned i = 0; i < group->passed_count; i++)
        if (!are_apart(member, group->passed[i]))
            return false;
    return true;
}

static int by_offset(const void *x, const void *y)
{
    return (int)(((const struct member *)x)->offset - ((const struct member *)y)->offset);
}

static void gather_group(struct ssa_func *func, struct ssa_insn *first, struct group *group)
{
    *group = (struct group){.members = {as_member(first)}, .count = 1, .size = item_size(first)};
    struct ssa_insn *insn = first->next;
    for (unsigned seen = 0; insn && seen < LOOKAHEAD && group->count < MOST_MEMBERS;
         seen++, insn = insn->next) {
        if (belongs(group, insn))
            group->members[group->count++] = as_member(insn);
        else if (may_pass(group, insn))
            group->passed[group->passed_count++] = as_member(insn);
        else if (!commute(first, insn))
            break;
    }
    struct ssa_insn *place =
        ssa_is_op(first, OP_LD) ? first : group->members[group->count - 1].insn;
    group->at = (struct ssa_cursor){func, first->bb, place, first->site};
    qsort(group->members, group->count, sizeof *group->members, by_offset);
}

/* How many members from `first` on can be joined. A load may have gaps, since memory between two
 * valid addresses so close is valid. The accesses of different lanes may not overlap, and narrow
 * ones that are evenly spaced must be dense. */
static unsigned joinable_count(const struct group *group, unsigned first)
{
    const struct member *members = group->members + first;
    struct ssa_shape address = members->insn->src[0].value->shape;
    int64_t room = group->size * MOST_ITEMS < MOST_BYTES ? group->size * MOST_ITEMS : MOST_BYTES;
    if (address.kind == SSA_REGULAR && llabs(address.stride) < room)
        room = llabs(address.stride);
    unsigned count = 1;
    for (; first + count < group->count; count++) {
        int64_t offset = members[count].offset - members->offset;
        if (offset + group->size > room ||
            (ssa_is_op(members->insn, OP_ST) && offset != count * group->size))
            break;
    }
    bool is_dense = members[count - 1].offset - members->offset + group->size == address.stride;
    return group->size >= 4 || is_dense || address.kind != SSA_REGULAR ? count : 1;
}

static void join_members(struct group *group, const struct member *members, unsigned count)
{
    struct ssa_func *func = group->at.func;
    struct ssa_value *address = ssa_binary(&group->at, OP_ADD, members->base,
                                           ssa_const(func, members->base->type, members->offset));
    address->shape = ssa_shape_of(func, address->def);
    bool loads = ssa_is_op(members->insn, OP_LD);
    uint32_t items = (uint32_t)((members[count - 1].offset - members->offset) / group->size) + 1;
    struct ssa_insn *joined =
        ssa_insert(&group->at, SSA_PTX, loads ? 1 : 1 + items, loads ? items : 0);
    joined->ptx = members->insn->ptx;
    joined->joins_fields = true;
    joined->src[0] = (struct ssa_use){address, members->insn->src[0].type};
    for (uint32_t i = 0; i < joined->dst_count; i++)
        ssa_define(func, joined, i, members->insn->dst[0]->type)->shape =
            (struct ssa_shape){.kind = SSA_VARYING, .run = JIT_LANES};
    for (const struct member *member = members; member < members + count; member++) {
        int64_t index = (member->offset - members->offset) / group->size;
        if (loads) {
            joined->dst[index] = member->insn->dst[0];
            joined->dst[index]->def = joined;
        } else {
            joined->src[1 + index] = member->insn->src[1];
        }
    }
}

static void join_group(struct group *group)
{
    struct ssa_insn *joined[MOST_MEMBERS];
    unsigned joined_count = 0;
    for (unsigned first = 0, count = 0; first < group->count; first += count) {
        count = joinable_count(group, first);
        if (count > 1)
            join_members(group, group->members + first, count);
        for (unsigned i = 0; i < count && count > 1; i++)
            joined[joined_count++] = group->members[first + i].insn;
    }
    for (unsigned i = 0; i < joined_count; i++)
        ssa_remove(joined[i]);
}

void ssa_join_fields(struct ssa_func *func)
{
    const struct ssa_program *program = func->program;
    if (program->spec->hooks || program->serial || ssa_switched_off(program, DEBUG_NO_TUNING))
        return;
    ssa_foreach_bb (bb, func) {
        /* Joining may remove the instruction in hand and later ones, but not the one before. */
        for (struct ssa_insn *insn = bb->first; insn;) {
            struct ssa_insn *before = insn->prev;
            struct group group;
            if (is_candidate(insn)) {
                gather_group(func, insn, &group);
                join_group(&group);
            }
            struct ssa_insn *now = before ? before->next : bb->first;
            insn = now == insn ? insn->next : now;
        }
    }
}
