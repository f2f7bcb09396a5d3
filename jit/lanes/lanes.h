/* The lane IR: what a kernel does, in operations on scalars and on vectors of a warp's lanes, with
 * every mask explicit. It is the one form that the interpreter runs and that LLVM is given.
 *
 * Values are in SSA form, without phis: what differs by the way taken goes through a variable. A
 * function's basic blocks stand in an order in which every definition comes before its uses, and
 * only a loop's edges lead back. All of it lives in the program's arena. */
#ifndef HOSTWARP_JIT_LANES_LANES_H
#define HOSTWARP_JIT_LANES_LANES_H

#include "base/debug.h"
#include "jit/abi.h"
#include "ptx/module.h"

#include <stdio.h>

/* Only the width and LANE_VARYING bind a value's users: `fadd` may take an i32, and `and` an f32.
 */
typedef uint8_t lane_type;
enum {
    LANE_I1,
    LANE_I8,
    LANE_I16,
    LANE_I32,
    LANE_I64,
    LANE_I128,
    LANE_F32,
    LANE_F64,
    LANE_VARYING, /* a bit, added to any of those */
    LANE_WIDTHS = LANE_I128 + 1,
};

enum lane_rounding { LANE_TO_NEAREST, LANE_DOWNWARD, LANE_UPWARD, LANE_TO_ZERO };

enum lane_op {
#define OP(id, name, signature, traits) LANE_##id,
#include "jit/lanes/ops.def"
#undef OP
    LANE_OP_COUNT
};

enum lane_trait {
    LANE_IS_PURE = 1 << 0,  /* its results follow from its sources */
    LANE_IS_READS = 1 << 1, /* it is not pure, but has no effect either */
    LANE_IS_FLOATS = 1 << 2,
    LANE_IS_ENDS = 1 << 3,
};

extern const struct lane_op_info {
    const char *name, *signature;
    unsigned traits;
} lane_ops[LANE_OP_COUNT];

enum {
#define FLAG(id, name) LANE_BIT_##id,
#include "jit/lanes/flags.def"
#undef FLAG
    LANE_FLAG_COUNT
};

enum lane_flag {
#define FLAG(id, name) LANE_##id = 1 << LANE_BIT_##id,
#include "jit/lanes/flags.def"
#undef FLAG
};

extern const char *const lane_flag_names[LANE_FLAG_COUNT];
extern const char *const lane_type_names[LANE_VARYING];

enum {
    LANE_MOST_BYTES = JIT_LANES * 16, /* of a value */
    LANE_MOST_ITEMS = 8,              /* that a lane moves in one access */
    LANE_MOST_RUNS = 16,
    LANE_MOST_PARAMS = 3,
    LANE_MOST_ARGUMENTS = 6, /* of a routine */
    LANE_SCRATCH_AREAS = 4,
    LANE_STATE_AREA = LANE_SCRATCH_AREAS - 1, /* what warps keep between sweeps */
    LANE_ALIGNMENT = 64,                      /* of a scratch area, and of a frame */
};

struct lane_value {
    uint32_t id; /* in its function; constants are numbered with the rest */
    lane_type type;
    struct lane_insn *def; /* NULL for a constant */
    /* Of a constant: its lanes in order, or a varying predicate's as the bits of a uint32_t. */
    const uint8_t *bytes;
};

struct lane_insn {
    uint8_t op; /* enum lane_op */
    uint8_t dst_count, src_count;
    uint32_t flags; /* enum lane_flag */
    uint32_t place; /* for a debugger: an index into program->places, from 1, or 0 */
    int64_t imm;
    union {
        const char *name;      /* of a routine */
        const uint16_t *table; /* of `shuffle` */
    };
    struct lane_value *dst, **src;
    struct lane_insn *next;
    struct lane_bb *bb;
};

struct lane_bb {
    uint32_t id;        /* its position in func->bbs, once it has one */
    bool starts_region; /* LLVM gets a function of its own from here on; see jit/passes/regions.c */
    struct lane_insn *first, *last;
    struct lane_bb *succ[2]; /* as many as its last instruction has targets */
};

/* The first function is a jit_entry. Every function has the warp as a hidden first parameter. */
struct lane_func {
    struct lane_program *program;
    const char *name;
    uint32_t place; /* of its first line, as in an instruction */
    lane_type params[LANE_MOST_PARAMS];
    uint32_t param_count;
    uint32_t scratch_bytes[LANE_SCRATCH_AREAS];
    struct lane_bb **bbs;
    uint32_t bb_count, value_count;
    /* A hash table, so that equal constants are one value. */
    struct lane_value **constants;
    uint32_t constant_count, constant_capacity;
};

/* A place in the source. */
struct lane_place {
    const char *file;
    const char *function; /* the symbol of the function whose source has the line */
    uint32_t line, column;
    uint32_t caller; /* the place at which that function is inlined, or 0 */
};

struct lane_program {
    struct arena *arena;              /* its `on_failure` must be set while the program grows */
    uint32_t param_bytes, link_count; /* the sizes of the tables that `field` reads */
    uint32_t range_count;             /* and of jit_warp.valid_ranges; it is not printed */
    struct lane_func **funcs;
    struct lane_place *places; /* only if it is for a debugger; the first is not used */
    uint32_t func_count, place_count;
    /* These are for the passes, and are not printed. */
    uint64_t debug;       /* the bits of debug_flags() */
    uint32_t sweep_count; /* see struct jit_facts */
};

#define lane_foreach_bb(bb, func)                       \
    for (struct lane_bb **bb##_at = (func)->bbs, *(bb); \
         bb##_at < (func)->bbs + (func)->bb_count && ((bb) = *bb##_at); bb##_at++)
#define lane_foreach_insn(insn, bb)                                                            \
    for (struct lane_insn * (insn) = (bb)->first; (insn) && (arena_look_ahead(insn, 2), true); \
         (insn) = (insn)->next)

/* ---- Types ---- */

static inline bool lane_varies(lane_type type)
{
    return type & LANE_VARYING;
}

static inline lane_type lane_scalar(lane_type type)
{
    return type & ~LANE_VARYING;
}

static inline bool lane_is_float(lane_type type)
{
    return lane_scalar(type) >= LANE_F32;
}

/* The scalar integer type that is as wide. */
static inline lane_type lane_width(lane_type type)
{
    return lane_is_float(type) ? lane_scalar(type) - LANE_F32 + LANE_I32 : lane_scalar(type);
}

/* Of one lane. */
static inline unsigned lane_bits(lane_type type)
{
    return lane_width(type) == LANE_I1 ? 1 : 4U << lane_width(type);
}

/* Of a whole value in memory. A scalar predicate is one byte, 0 or 1. */
static inline unsigned lane_bytes(lane_type type)
{
    return (lane_bits(type) * (lane_varies(type) ? JIT_LANES : 1) + 7) / 8;
}

/* ---- lanes.c: building ---- */

struct lane_func *lane_new_func(struct lane_program *program, const char *name);
/* It has no position until it is placed, after all the blocks that have one. */
struct lane_bb *lane_new_bb(struct lane_func *func);
void lane_place_bb(struct lane_func *func, struct lane_bb *bb);
/* The caller sets its sources and the types of its results. It is in no block yet. */
struct lane_insn *lane_new_insn(struct lane_func *func, enum lane_op op, unsigned dst_count,
                                unsigned src_count);
/* After `previous`, or first if that is NULL. */
void lane_insert(struct lane_bb *bb, struct lane_insn *previous, struct lane_insn *insn);
void lane_remove(struct lane_insn *previous, struct lane_insn *insn);

/* It copies the bytes. A constant's type is always an integer type. */
struct lane_value *lane_constant(struct lane_func *func, lane_type type, const void *bytes);
/* The low bits of `bits` in every lane, sign-extended to an i128. */
struct lane_value *lane_number(struct lane_func *func, lane_type type, uint64_t bits);
/* The low 64 bits of one lane of a constant, zero-extended. */
uint64_t lane_constant_bits(const struct lane_value *constant, unsigned lane);
/* Whether the value is a constant with the same bits in all its lanes. */
bool lane_is_splat(const struct lane_value *value);
/* Whether it is such a constant of at most 64 bits, and those are the low bits of `bits`. */
bool lane_equals(const struct lane_value *value, uint64_t bits);

/* ---- lanes.c: questions ---- */

static inline bool lane_is_op(const struct lane_value *value, enum lane_op op)
{
    return value->def && value->def->op == op;
}

static inline bool lane_is_pure(const struct lane_insn *insn)
{
    return (lane_ops[insn->op].traits & LANE_IS_PURE) || (insn->flags & LANE_FIXED);
}

static inline unsigned lane_succ_count(const struct lane_bb *bb)
{
    return bb->last->op == LANE_BRANCH ? 2 : bb->last->op == LANE_JUMP;
}

/* How many of an access's sources are the starts of its runs. */
unsigned lane_run_count(const struct lane_insn *insn);
/* The number of entries in a shuffle's table. */
unsigned lane_table_length(const struct lane_insn *insn);
uint32_t lane_insn_count(const struct lane_func *func);

/* ---- graph.c ---- */

/* A basic block's place in the tree of dominators, and among the loops. */
struct lane_node {
    uint32_t first, last; /* it and the blocks that it dominates have these numbers */
    /* A loop takes all positions from a header, which some edge leads back to, to its `loop_end`.
     */
    bool is_header;
    uint32_t loop_end;
    /* The header of the innermost loop around it, not counting its own, or LANE_NO_LOOP. */
    uint32_t outer;
    uint32_t depth; /* how many loops it is in */
};
#define LANE_NO_LOOP UINT32_MAX

/* One node for each position. Every block must be reachable. */
struct lane_node *lane_analyze_graph(const struct lane_func *func);

static inline bool lane_dominates(const struct lane_node *a, const struct lane_node *b)
{
    return b->first >= a->first && b->first <= a->last;
}

/* ---- frame.c ---- */

/* Where a function keeps its values while it is interpreted, and between the regions of compiled
 * code. It follows from the instructions alone, so the two tiers agree on it. */
struct lane_frame {
    const struct lane_node *nodes;
    struct lane_slot {
        uint32_t offset;
        uint32_t last_bb; /* the last position at which the value may be needed */
    } *slots;             /* by id; constants have none */
    uint32_t bytes;       /* the parameters come first, in 8 bytes each */
    /* The scratch areas are apart from the frame, since routines get their addresses. */
    uint32_t scratch_offsets[LANE_SCRATCH_AREAS], scratch_bytes;
};
struct lane_frame lane_lay_out_frame(const struct lane_func *func);

/* Whether compiled code can take over from the interpreter at the start of this block. */
static inline bool lane_is_resume_point(const struct lane_frame *frame, const struct lane_bb *bb)
{
    return bb->id == 0 || frame->nodes[bb->id].is_header;
}

/* ---- print.c, parse.c and validate.c ---- */

/* Marks `culprit`, if it is not NULL. The stream is not locked. */
void lane_print(const struct lane_program *program, const struct lane_insn *culprit, FILE *out);
/* Fills in an empty program from what lane_print writes. `text` ends in a null byte. */
bool lane_parse(struct lane_program *program, const char *text, struct ptx_error *error);
/* Returns NULL, or what is wrong and in `culprit` where, if that is an instruction. */
const char *lane_validate(const struct lane_program *program, const struct lane_insn **culprit);

#endif
