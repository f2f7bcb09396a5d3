/* Makes the lane IR's functions, instructions and constants. */
#include "jit/lanes/lanes.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

const struct lane_op_info lane_ops[LANE_OP_COUNT] = {
#define PURE LANE_IS_PURE
#define READS LANE_IS_READS
#define FLOATS LANE_IS_FLOATS
#define ENDS LANE_IS_ENDS
#define OP(id, name, signature, traits) {name, signature, traits},
#include "jit/lanes/ops.def"
#undef OP
};

const char *const lane_flag_names[LANE_FLAG_COUNT] = {
#define FLAG(id, name) name,
#include "jit/lanes/flags.def"
#undef FLAG
};

const char *const lane_type_names[LANE_VARYING] = {"i1",  "i8",   "i16", "i32",
                                                   "i64", "i128", "f32", "f64"};

struct lane_func *lane_new_func(struct lane_program *program, const char *name)
{
    struct lane_func *func = ARENA_NEW(program->arena, struct lane_func, 1);
    func->program = program;
    func->name = name;
    ARENA_PUSH(program->arena, program->funcs, program->func_count, func);
    return func;
}

struct lane_bb *lane_new_bb(struct lane_func *func)
{
    struct lane_bb *bb = ARENA_NEW(func->program->arena, struct lane_bb, 1);
    bb->id = UINT32_MAX;
    return bb;
}

void lane_place_bb(struct lane_func *func, struct lane_bb *bb)
{
    bb->id = func->bb_count;
    ARENA_PUSH(func->program->arena, func->bbs, func->bb_count, bb);
}

struct lane_insn *lane_new_insn(struct lane_func *func, enum lane_op op, unsigned dst_count,
                                unsigned src_count)
{
    struct lane_insn *insn = arena_alloc(func->program->arena, 1,
                                         sizeof *insn + dst_count * sizeof(struct lane_value) +
                                             src_count * sizeof(struct lane_value *));
    insn->op = op;
    insn->dst_count = dst_count;
    insn->src_count = src_count;
    insn->dst = (struct lane_value *)(insn + 1);
    insn->src = (struct lane_value **)(insn->dst + dst_count);
    for (unsigned i = 0; i < dst_count; i++)
        insn->dst[i] = (struct lane_value){.id = func->value_count++, .def = insn};
    return insn;
}

void lane_insert(struct lane_bb *bb, struct lane_insn *previous, struct lane_insn *insn)
{
    struct lane_insn **link = previous ? &previous->next : &bb->first;
    insn->bb = bb;
    insn->next = *link;
    *link = insn;
    if (!insn->next)
        bb->last = insn;
}

/* The instruction keeps its `next`, so that a walk can go on from it. */
void lane_remove(struct lane_insn *previous, struct lane_insn *insn)
{
    *(previous ? &previous->next : &insn->bb->first) = insn->next;
    if (!insn->next)
        insn->bb->last = previous;
}

/* ---- Constants ---- */

static struct lane_value **find_constant(const struct lane_func *func, lane_type type,
                                         const void *bytes)
{
    size_t size = lane_bytes(type);
    for (uint64_t hash = XXH3_64bits(bytes, size) + type;; hash++) {
        struct lane_value **entry = &func->constants[hash & (func->constant_capacity - 1)];
        if (!*entry || ((*entry)->type == type && memcmp((*entry)->bytes, bytes, size) == 0))
            return entry;
    }
}

static void grow_constants(struct lane_func *func)
{
    enum { FIRST_CAPACITY = 128 };
    struct lane_value **old = func->constants;
    uint32_t old_capacity = func->constant_capacity;
    func->constant_capacity = old ? 4 * old_capacity : FIRST_CAPACITY;
    func->constants = ARENA_NEW(func->program->arena, struct lane_value *, func->constant_capacity);
    for (uint32_t i = 0; old && i < old_capacity; i++)
        if (old[i])
            *find_constant(func, old[i]->type, old[i]->bytes) = old[i];
}

struct lane_value *lane_constant(struct lane_func *func, lane_type type, const void *bytes)
{
    type = lane_width(type) | (type & LANE_VARYING);
    if (2 * func->constant_count >= func->constant_capacity)
        grow_constants(func);
    struct lane_value **entry = find_constant(func, type, bytes);
    if (!*entry) {
        struct lane_value *value =
            arena_alloc(func->program->arena, 1, sizeof *value + lane_bytes(type));
        *value = (struct lane_value){.id = func->value_count++,
                                     .type = type,
                                     .bytes = memcpy(value + 1, bytes, lane_bytes(type))};
        *entry = value;
        func->constant_count++;
    }
    return *entry;
}

struct lane_value *lane_number(struct lane_func *func, lane_type type, uint64_t bits)
{
    uint8_t bytes[LANE_MOST_BYTES];
    if (lane_scalar(type) == LANE_I1)
        bits = lane_varies(type) ? -(bits & 1) : bits & 1;
    __int128 wide = (int64_t)bits;
    memcpy(bytes, &wide, sizeof wide);
    for (size_t done = lane_bytes(lane_scalar(type)); done < lane_bytes(type); done *= 2)
        memcpy(bytes + done, bytes, done);
    return lane_constant(func, type, bytes);
}

uint64_t lane_constant_bits(const struct lane_value *constant, unsigned lane)
{
    if (lane_scalar(constant->type) == LANE_I1)
        return constant->bytes[lane / 8] >> lane % 8 & 1;
    size_t size = lane_bits(constant->type) / 8;
    uint64_t bits = 0;
    memcpy(&bits, constant->bytes + lane * size, size < sizeof bits ? size : sizeof bits);
    return bits;
}

bool lane_is_splat(const struct lane_value *value)
{
    if (value->def || !lane_varies(value->type))
        return !value->def;
    size_t size = lane_bytes(lane_scalar(value->type));
    if (lane_scalar(value->type) == LANE_I1 && value->bytes[0] != 0 && value->bytes[0] != UINT8_MAX)
        return false;
    return memcmp(value->bytes, value->bytes + size, lane_bytes(value->type) - size) == 0;
}

bool lane_equals(const struct lane_value *value, uint64_t bits)
{
    unsigned width = lane_bits(value->type);
    return !value->def && width <= 64 &&
           lane_constant_bits(value, 0) == (bits & UINT64_MAX >> (64 - width)) &&
           lane_is_splat(value);
}

/* ---- Questions ---- */

unsigned lane_run_count(const struct lane_insn *insn)
{
    unsigned count = 0;
    while (1 + count < insn->src_count && !lane_varies(insn->src[1 + count]->type))
        count++;
    return count;
}

unsigned lane_table_length(const struct lane_insn *insn)
{
    return lane_bytes(insn->dst->type) / (unsigned)insn->imm;
}

uint32_t lane_insn_count(const struct lane_func *func)
{
    uint32_t count = 0;
    lane_foreach_bb (bb, func)
        lane_foreach_insn (insn, bb)
            count++;
    return count;
}
