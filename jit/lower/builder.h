/* What a lowering builds with. A `struct val` carries its PTX type and is either one scalar for
 * the whole warp or a 32-lane vector. Every operation takes either, and widens when they mix, so
 * one lowering yields scalar or vector code.
 *
 * Idle lanes hold arbitrary values and run every PURE instruction, so a lowering must never trap
 * or leave a result undefined: clamp shift counts, guard divisors, and convert floats only in
 * range. An operation on constants gives a constant. */
#ifndef HOSTWARP_JIT_LOWER_BUILDER_H
#define HOSTWARP_JIT_LOWER_BUILDER_H

#include "jit/lanes/lanes.h"
#include "jit/spec.h"
#include "jit/target.h"

#include <stddef.h>

struct val {
    struct lane_value *ref;
    enum ptx_type type;
};

struct builder {
    struct arena *arena;
    const struct ptx_kernel *kernel;
    const struct jit_spec *spec;
    const struct jit_target *target;
    struct val active; /* the active mask, a scalar u32 that is not 0; not for PURE lowerings */
    jit_site site;     /* the instruction being lowered */
    bool together;     /* every lane of the warp that has not exited is known to be active */
    struct emitter *emitter; /* the rest of the lowering's state */

    /* New instructions go after `previous`, or first if that is NULL. */
    struct lane_func *func;
    struct lane_bb *bb;
    struct lane_insn *previous;
    uint32_t vector_count; /* of the instructions so far that take a vector */
    uint32_t place;        /* see struct lane_insn */
};

/* One instruction's operands, with vectors and pairs flattened and each in its row's type. `!p` is
 * already negated. The lowering sets every dst, sinks too, in any type of the right width. */
struct operands {
    const struct ptx_insn *insn;
    const struct val *src;
    struct val *dst;
    unsigned src_count, dst_count;
    bool results_used; /* if not, any values will do for them */
};

typedef void lowering(struct builder *b, const struct operands *o);
#define OP(id, spelling, types, modifiers, operands, sm, traits, lower) lowering lower;
#include "ptx/ops.def"
#undef OP

/* ---- Values (builder.c) ---- */

lane_type bld_lane_type(enum ptx_type type, bool varying);
bool bld_is_varying(struct val x);
bool bld_any_varying(const struct val *values, unsigned count);
/* Whether each lane of x is known. */
bool bld_is_known(struct val x);
/* Whether x is a known scalar, and its bits. */
bool bld_is_const(struct val x, uint64_t *bits);
/* Whether x is a source of the instruction in hand, and known not to be a subnormal f32. */
bool bld_is_flushed(const struct builder *b, struct val x);
/* Whether the instruction in hand is known not to make a subnormal f32, even without `.ftz`. */
bool bld_needs_no_flush(const struct builder *b);
/* The low bits of `bits`, sign-extended to a 128-bit type; for a float type, its bit pattern. */
struct val bld_imm(struct builder *b, enum ptx_type type, uint64_t bits);
struct val bld_fimm(struct builder *b, enum ptx_type type, double value);
struct val bld_lane_ids(struct builder *b); /* u32: 0, 1, ... 31 */
struct val bld_splat(struct builder *b, struct val x);
/* The same bits as another type of the same width. */
struct val bld_as(struct builder *b, enum ptx_type type, struct val x);
/* As C converts: integers are cut, or extended as x's type says (pred gives 0 or 1); floats are
 * rounded to nearest. Float to integer truncates, and gives an arbitrary value if out of range. */
struct val bld_convert(struct builder *b, enum ptx_type type, struct val x);

/* Both operands have the same width, and x's type decides between signed, unsigned and float. */
struct val bld_add(struct builder *b, struct val x, struct val y);
struct val bld_sub(struct builder *b, struct val x, struct val y);
struct val bld_mul(struct builder *b, struct val x, struct val y);
struct val bld_div(struct builder *b, struct val x, struct val y);
struct val bld_rem(struct builder *b, struct val x, struct val y);
struct val bld_and(struct builder *b, struct val x, struct val y);
struct val bld_or(struct builder *b, struct val x, struct val y);
struct val bld_xor(struct builder *b, struct val x, struct val y);
struct val bld_not(struct builder *b, struct val x);
struct val bld_neg(struct builder *b, struct val x);
/* The count has any integer type, and is below x's width. */
struct val bld_shl(struct builder *b, struct val x, struct val count);
struct val bld_shr(struct builder *b, struct val x, struct val count);
/* Integers only. */
struct val bld_min(struct builder *b, struct val x, struct val y);
struct val bld_max(struct builder *b, struct val x, struct val y);
/* `test` is one of setp's comparisons, MOD_EQ to MOD_NAN, or MOD_LO or MOD_HI. */
struct val bld_cmp(struct builder *b, enum ptx_mod test, struct val x, struct val y);
struct val bld_select(struct builder *b, struct val pred, struct val x, struct val y);
/* Any operation of jit/lanes/ops.def whose result has the type of its first source. */
#define BLD_OP(b, op, ...) BLD_OP_WITH(b, op, 0, __VA_ARGS__)
#define BLD_OP_WITH(b, op, imm, ...) bld_op(b, op, imm, BLD_VALUES(__VA_ARGS__))
#define BLD_VALUES(...)                \
    (const struct val[]){__VA_ARGS__}, \
        sizeof((const struct val[]){__VA_ARGS__}) / sizeof(struct val)
struct val bld_op(struct builder *b, enum lane_op op, int64_t imm, const struct val *sources,
                  unsigned count);
/* Any operation with one result, on its sources as they are. */
struct val bld_make(struct builder *b, enum lane_op op, enum ptx_type type, bool varying,
                    int64_t imm, const struct val *sources, unsigned count);
/* Any instruction. The caller sets the types of its results, and its flags. */
struct lane_insn *bld_insn(struct builder *b, enum lane_op op, unsigned result_count,
                           const struct val *sources, unsigned count);

/* Shorthands for a literal second operand: BLD_IMM(bld_and, b, x, 0xff). */
#define BLD_IMM(operation, b, x, bits) bld_with_imm(operation, b, x, bits)
struct val bld_with_imm(struct val (*operation)(struct builder *, struct val, struct val),
                        struct builder *b, struct val x, uint64_t bits);
struct val bld_cmp_imm(struct builder *b, enum ptx_mod test, struct val x, uint64_t bits);

/* ---- Across lanes (builder.c) ---- */

struct val bld_ballot(struct builder *b, struct val pred);   /* scalar u32, idle lanes included */
struct val bld_unballot(struct builder *b, struct val mask); /* its inverse */
struct val bld_extract(struct builder *b, struct val x, struct val lane); /* lane: scalar, < 32 */
struct val bld_first_active(struct builder *b, struct val x);
/* Each of `count` scalars, a power of two, in as many lanes in a row. */
struct val bld_spread(struct builder *b, const struct val *scalars, unsigned count);
/* Sees the sources, all as wide, as one sequence of pieces of `bytes` bytes, with lane 0 of the
 * first source first. Piece i of the result is piece from[i] of that sequence. */
struct val bld_shuffle(struct builder *b, enum ptx_type type, const struct val *sources,
                       unsigned count, unsigned bytes, const unsigned *from);

/* ---- Branches inside a lowering (builder_flow.c) ---- */

struct bld_branch {
    struct lane_bb *from, *other, *join;
    struct lane_insn *before; /* the branch, in `from` */
    struct val *variables;
};
/* Code between the two calls runs only if the scalar `pred` holds. bld_end_if replaces each of
 * `values`, made inside, by itself or else the matching one of `otherwise`, made before. */
struct bld_branch bld_if(struct builder *b, struct val pred, bool rare);
void bld_end_if(struct builder *b, struct bld_branch branch, struct val *values,
                const struct val *otherwise, unsigned count);
/* Starts the first of two arms, which runs if `pred` holds. `odds` is LANE_RARE, LANE_USUAL or 0.
 * Each arm ends with bld_end_arm, and the second call replaces `values` by those of either. */
struct bld_branch bld_fork(struct builder *b, struct val pred, unsigned odds);
void bld_end_arm(struct builder *b, struct bld_branch *branch, struct val *values, unsigned count);

/* ---- The warp's state and calls to C (builder_call.c) ---- */

/* `flags` names the structure, and may have LANE_FIXED. */
struct val bld_field(struct builder *b, unsigned flags, size_t offset, enum ptx_type type);
void bld_set_field(struct builder *b, unsigned flags, size_t offset, struct val x);
#define BLD_WARP(b, field, type) bld_field(b, LANE_OF_WARP, offsetof(struct jit_warp, field), type)
#define BLD_BLOCK(b, field, type) \
    bld_field(b, LANE_OF_BLOCK, offsetof(struct jit_block, field), type)
#define SET_WARP(b, field, x) bld_set_field(b, LANE_OF_WARP, offsetof(struct jit_warp, field), x)
#define SET_BLOCK(b, field, x) bld_set_field(b, LANE_OF_BLOCK, offsetof(struct jit_block, field), x)
/* Fields that do not change while the function runs. */
#define FIXED_WARP(b, field, type) \
    bld_field(b, LANE_OF_WARP | LANE_FIXED, offsetof(struct jit_warp, field), type)
#define FIXED_BLOCK(b, field, type) \
    bld_field(b, LANE_OF_BLOCK | LANE_FIXED, offsetof(struct jit_block, field), type)
#define FIXED_GRID(b, field, type) \
    bld_field(b, LANE_OF_GRID | LANE_FIXED, offsetof(struct jit_grid, field), type)

/* Memory of hostwarp's own, at a scalar u64: a scalar, or all lanes side by side. Nothing is
 * checked. */
struct val bld_read(struct builder *b, struct val address, size_t offset, enum ptx_type type);
struct val bld_read_lanes(struct builder *b, struct val address, size_t offset, enum ptx_type type);
void bld_write(struct builder *b, struct val address, size_t offset, struct val x);
/* The address of stack memory, aligned to 64 bytes, that is good until the next request for it. */
enum bld_scratch { SCRATCH_IN, SCRATCH_OUT, SCRATCH_TILE };
struct val bld_scratch(struct builder *b, enum bld_scratch area, size_t bytes);

/* Calls a C function on scalars of 32 or 64 bits. `result` is PTX_NO_TYPE for void. */
struct val bld_call(struct builder *b, const char *name, enum ptx_type result,
                    const struct val *args, unsigned count);
/* The address of one, in the form for the target. */
struct val bld_routine(struct builder *b, const char *name);
/* Calls one that takes the warp, the active lanes and the site before `args`. It must not wait. */
void bld_call_active(struct builder *b, const char *name, const struct val *args, unsigned count);
/* Calls a LANE_ROUTINE for every lane, idle or not, or once if the arguments (at most 3) are all
 * scalar. It gets their bits, zero-extended. */
struct val bld_call_lanes(struct builder *b, const char *name, uint64_t mode, enum ptx_type result,
                          const struct val *args, unsigned count);
/* Calls a WARP_ROUTINE. The caller sets each out[i].type; the results are vectors. The routine may
 * change `in` (hw_meet does), and may wait if the row has the trait MEETS or BLOCKS. */
void bld_call_warp(struct builder *b, const char *name, uint64_t mode, const struct val *in,
                   unsigned in_count, struct val *out, unsigned out_count);
/* Ends the launch if `pred` holds in an active lane. `address` is a u64 for the message. */
void bld_fault_if(struct builder *b, struct val pred, enum jit_fault fault, struct val address);

/* For a row with the trait MEETS: hw_meet, at the cost of a test when the members are all active
 * already. Replaces `values` by vectors that also hold the other members' lanes, and returns the
 * scalar mask of the lanes that are there, which may be more than a lane's own members. */
struct val bld_meet(struct builder *b, struct val members, struct val *values, unsigned count);
/* For a row with the trait BLOCKS: the whole of `bar.sync 0`, given that all of the strand's lanes
 * are active. See jit_warp.context. */
void bld_switch_warp(struct builder *b);

/* ---- Memory (access.c) ---- */

/* The generic address, a u64, of an address in `space`. */
struct val bld_generic_address(struct builder *b, enum ptx_space space, struct val address);
/* The same for an access that the caller makes itself: faults unless the address is a multiple of
 * `bytes`, and calls the hooks. Returns in `lanes` the scalar mask of the lanes that may go on. */
struct val bld_checked_address(struct builder *b, enum jit_access_kind kind, enum ptx_space space,
                               struct val address, unsigned bytes, struct val *lanes);
/* Each active lane loads or stores `count` consecutive values of one type. For a load, the caller
 * sets values[0].type. They are fastest when `address` is one of the instruction's sources. */
void bld_load(struct builder *b, enum ptx_space space, struct val address, struct val *values,
              unsigned count);
void bld_store(struct builder *b, enum ptx_space space, struct val address,
               const struct val *values, unsigned count);
/* All lanes load or store one value each, whether active or not, with no check and no hook. The
 * lanes lie side by side in `count` lines, whose generic addresses are scalars. */
struct val bld_load_lines(struct builder *b, enum ptx_type type, const struct val *lines,
                          unsigned count);
void bld_store_lines(struct builder *b, struct val x, const struct val *lines, unsigned count);
/* Each active lane adds a u32 to shared memory, which needs no lock. The caller checks the address.
 */
void bld_add_to_shared(struct builder *b, struct val address, struct val x);
/* Under JIT_HOOK_COUNT, counts one request in which the warp moves `count` lines of equal length,
 * `bytes` for each lane. The lines' addresses are scalars. (count.c) */
void bld_count_lines(struct builder *b, enum jit_access_kind kind, enum ptx_space space,
                     const struct val *lines, unsigned count, unsigned bytes);

#endif
