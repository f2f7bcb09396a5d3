/* The compiler's SSA form: PTX's own instructions over values, plus the few that PTX only implies.
 * All of it lives in the program's arena. */
#ifndef HOSTWARP_JIT_SSA_SSA_H
#define HOSTWARP_JIT_SSA_SSA_H

#include "base/debug.h"
#include "jit/abi.h"
#include "jit/spec.h"

#include <stdio.h>

enum { SSA_SHORTEST_RUN = 8, SSA_MAX_RUNS = JIT_LANES / SSA_SHORTEST_RUN };

/* How a value differs between the active lanes.
 *
 * A regular value is `base + stride * i` in lane i of each run of `run` lanes, so scalar code that
 * computes the bases stands for it. A uniform value is the case of one run and no stride. */
struct ssa_shape {
    enum { SSA_UNSET, SSA_REGULAR, SSA_VARYING } kind;
    uint8_t run;
    bool repeats;  /* every run has the same base */
    uint8_t zeros; /* low bits that are zero in each base or, if varying, in each lane */
    bool guessed;  /* it varies, but `stride` and `run` are a guess that is worth a test */
    int64_t stride;
    /* A 32-bit index may wrap inside a warp before it is widened. If `guard` is set, the shape
     * holds only when a test made at that value passes, and is otherwise off by as much as it. */
    struct ssa_value *guard;
};

enum { SSA_QUAD = 4 };

/* A varying integer that is `base + offsets[lane]`, where the base is one scalar for the warp, or
 * one for each quad of lanes. Running its instruction on scalars gives its value in any one lane.
 */
struct ssa_pattern {
    int64_t offsets[JIT_LANES];
    uint8_t zeros;  /* low bits that are zero in each base; 64 if that is 0 */
    uint8_t length; /* at least the number of varying values that it is made of, itself included */
    bool by_quads;
    /* It holds only if each source that ssa_depends_on_order names rises with its own offsets. */
    bool may_wrap;
};

struct ssa_value {
    uint32_t id;
    enum ptx_type type;       /* only the width binds its users */
    struct ssa_insn *def;     /* NULL for a constant */
    uint64_t bits;            /* of a constant, zero-extended */
    bool undefined;           /* a constant that stands for a register that was never written */
    struct ssa_value *same;   /* what replaces it; see ssa_apply_replacements */
    struct ssa_value *likely; /* what a load probably gives back; see copies.c */
    uint32_t uses;            /* as of the last ssa_remove_dead */
    /* As an f32 it is not subnormal, and it would not be even without `.ftz`; see subnormals.c. */
    bool is_flushed, needs_no_flush;
    struct ssa_shape shape;
    struct ssa_shape *known_shape; /* or NULL; see threads.c */
    struct ssa_pattern *pattern;   /* or NULL; see patterns.c */
};

/* A value as one instruction reads it. */
struct ssa_use {
    struct ssa_value *value;
    enum ptx_type type;
};

enum ssa_kind {
#define KIND(id, name, pure) SSA_##id,
#include "jit/ssa/kinds.def"
#undef KIND
};

struct ssa_insn {
    enum ssa_kind kind;
    const struct ptx_insn *ptx; /* SSA_PTX */
    jit_site site;
    uint64_t imm;
    union {
        struct ssa_func *callee; /* SSA_CALL */
        const char *routine;     /* SSA_SERVICE */
        struct ssa_group *group; /* SSA_PTX, or NULL; see instrument.h */
    };
    struct ssa_use *src;
    struct ssa_value **dst;
    uint32_t src_count, dst_count;
    bool joins_fields; /* an access of several items that needs only one item's alignment */
    struct ssa_bb *bb;
    struct ssa_insn *prev, *next;
};

enum ssa_end {
    SSA_JUMP,    /* to succ[0] */
    SSA_BRANCH,  /* to succ[0] if `cond` holds, else to succ[1] */
    SSA_EXIT_IF, /* lanes in which `cond` equals `exit_when` exit; the rest go to succ[0] */
    SSA_EXIT,
    SSA_RETURN,
};

/* A set of basic blocks, by rising position. Sets are shared, and never changed. */
struct ssa_bb_set {
    struct ssa_bb **items;
    uint32_t count;
};

struct ssa_bb {
    uint32_t id;                   /* once ordered, the position in func->bbs */
    struct ssa_insn *first, *last; /* phis come first, with one source for each predecessor */
    enum ssa_end end;
    struct ssa_value *cond;
    bool exit_when;
    struct ssa_bb *succ[2], **preds;
    uint32_t succ_count, pred_count;
    uint32_t mark;      /* for a pass's own use */
    bool follows_guard; /* only a pure instruction's guard parts it from the block before */

    /* Set by ssa_structure. */
    struct ssa_loop *loop; /* the innermost, or NULL */
    /* The nearest dominator that is in no loop but those around this block. A block's descendants
     * take the positions from its own to `last_below`. */
    struct ssa_bb *parent;
    uint32_t last_below;

    /* Set by ssa_analyze_lanes. Blocks run in order of position, each under its own mask. */
    struct ssa_bb_set waiting; /* where other lanes may be waiting while this block runs */
    bool waited_at;            /* it is in some block's `waiting` */
    bool joins;             /* its lanes may have come by different edges, or in different turns */
    bool may_be_empty;      /* it needs a test that any lane has come */
    struct ssa_bb *mask_of; /* the first block known to have the same mask, if only itself */
};

/* A loop takes the positions from its header to its latch. The preheader and the latch are the
 * header's predecessors, in that order, and only jump to it. An exit edge leads to a block with no
 * other predecessor, whose phis are the only way for a value to leave the loop. */
struct ssa_loop {
    struct ssa_loop *parent;
    struct ssa_bb *header, *preheader, *latch;
    bool innermost;
};

/* A PTX register, until ssa_make_ssa has resolved its reads. */
struct ssa_register {
    enum ptx_type type;
    struct ssa_write {
        struct ssa_bb *bb;
        struct ssa_value *value; /* the last one written there */
    } *writes;
    struct ssa_insn **reads;
    uint32_t write_count, read_count;
    struct ssa_register *next;
};

/* The kernel, or a device function that was not inlined. Such a function takes and returns its
 * parameters as 32-bit words. */
struct ssa_func {
    struct ssa_program *program;
    const struct ptx_function *ptx;
    struct ssa_bb **bbs; /* the entry first */
    struct ssa_loop **loops;
    uint32_t bb_count, loop_count, value_count;
    struct ssa_register *registers;
    uint32_t index;                        /* in program->funcs */
    uint32_t frame_bytes, frame_alignment; /* of local memory, for each lane */
};

struct ssa_program {
    struct arena *arena;
    const struct ptx_kernel *kernel;
    const struct jit_spec *spec;
    struct ptx_error *error;
    bool rounds_cheaply;     /* the processor's instructions can name a direction of rounding */
    struct ssa_func **funcs; /* the kernel first */
    uint32_t func_count;
    /* Each lane's local memory has frames from its start, and alloca's stack from its end. */
    uint32_t local_stride, frame_room, alloca_room;
    bool recursive;
    bool interleaved; /* see ssa_interleave_locals; SSA_FRAME is then the same in all lanes */
    bool polls;       /* some loop yields */
    bool calls_thin;  /* lanes may exit or be split off inside a call */
    bool may_split;   /* in any function */
    bool serial;      /* lanes run one after another, so every value is uniform */
    bool straight;    /* nothing ever waits */
    bool divisible;   /* see jit_block.first_warp */
    bool preemptible; /* see jit_warp.ticks */
    struct jit_serial_form serial_form;
    struct jit_overlaps overlaps;
    struct jit_outputs outputs;
};

/* How much of its local memory a thread may use. */
static inline uint32_t ssa_local_bytes(const struct ssa_program *program)
{
    return program->alloca_room ? program->local_stride : program->frame_room;
}

#define ssa_foreach_bb(bb, func)                       \
    for (struct ssa_bb **bb##_at = (func)->bbs, *(bb); \
         bb##_at < (func)->bbs + (func)->bb_count && ((bb) = *bb##_at); bb##_at++)
/* The body may remove the instruction in hand. */
#define ssa_foreach_insn(insn, bb)                                                \
    for (struct ssa_insn * (insn) = (bb)->first, *insn##_next;                    \
         (insn) && (arena_look_ahead(insn, 6), insn##_next = (insn)->next, true); \
         (insn) = insn##_next)
#define ssa_foreach_phi(phi, bb)                                                 \
    for (struct ssa_insn * (phi) = (bb)->first; (phi) && (phi)->kind == SSA_PHI; \
         (phi) = (phi)->next)

/* ---- ir.c ---- */

/* Where new instructions go: before `before`, or at the end of `bb` if that is NULL. */
struct ssa_cursor {
    struct ssa_func *func;
    struct ssa_bb *bb;
    struct ssa_insn *before;
    jit_site site;
};

/* Abandons the compilation. */
_Noreturn void ssa_fail(struct ssa_program *program, enum ptx_status status, const char *format,
                        ...) __attribute__((format(printf, 3, 4)));

struct ssa_bb *ssa_new_bb(struct ssa_func *func);
void ssa_add_edge(struct ssa_func *func, struct ssa_bb *from, struct ssa_bb *to);
/* Only before there are phis. */
void ssa_redirect(struct ssa_func *func, struct ssa_bb *from, unsigned edge, struct ssa_bb *to);
void ssa_jump(struct ssa_func *func, struct ssa_bb *from, struct ssa_bb *to);
void ssa_branch(struct ssa_func *func, struct ssa_bb *from, struct ssa_value *cond,
                struct ssa_bb *yes, struct ssa_bb *no);
unsigned ssa_pred_index(const struct ssa_bb *bb, const struct ssa_bb *pred);

struct ssa_value *ssa_const(struct ssa_func *func, enum ptx_type type, uint64_t bits);
struct ssa_value *ssa_undefined(struct ssa_func *func, enum ptx_type type);
struct ssa_insn *ssa_insert(struct ssa_cursor *at, enum ssa_kind kind, uint32_t src_count,
                            uint32_t dst_count);
struct ssa_value *ssa_define(struct ssa_func *func, struct ssa_insn *insn, uint32_t index,
                             enum ptx_type type);
void ssa_remove(struct ssa_insn *insn);
/* An instruction with one result and at most one source. */
struct ssa_value *ssa_simple(struct ssa_cursor *at, enum ssa_kind kind, enum ptx_type type,
                             uint64_t imm, struct ssa_value *source);
/* A PTX instruction that the text does not have. */
struct ptx_insn *ssa_new_ptx(struct ssa_func *func, enum ptx_op op, enum ptx_type type,
                             enum ptx_mod mod);
/* `op` on two integers of x's width. */
struct ssa_value *ssa_binary(struct ssa_cursor *at, enum ptx_op op, struct ssa_value *x,
                             struct ssa_value *y);
struct ssa_value *ssa_equal(struct ssa_cursor *at, struct ssa_value *x, struct ssa_value *y);
struct ssa_value *ssa_select(struct ssa_cursor *at, struct ssa_value *pred, struct ssa_value *yes,
                             struct ssa_value *no);
/* Cuts or extends x to `bits` bits. */
struct ssa_value *ssa_resize(struct ssa_cursor *at, struct ssa_value *x, unsigned bits,
                             bool is_signed);
/* The parts, all of one width and lowest first, as one value. */
struct ssa_value *ssa_pack(struct ssa_cursor *at, struct ssa_value *const *parts, uint32_t count);

struct ssa_register *ssa_new_register(struct ssa_func *func, enum ptx_type type);
struct ssa_value *ssa_read(struct ssa_cursor *at, struct ssa_register *reg);
void ssa_write(struct ssa_cursor *at, struct ssa_register *reg, struct ssa_value *value);

struct ssa_value *ssa_resolve(struct ssa_value *value);
/* Makes every use name the value that has replaced its own. */
void ssa_apply_replacements(struct ssa_func *func);
bool ssa_is_pure(const struct ssa_insn *insn);
/* enum ptx_trait, for any kind of instruction. */
unsigned ssa_traits(const struct ssa_insn *insn);
/* What defines the value but for the constants that were added to it, whose sum goes to `offset`.
 */
const struct ssa_insn *ssa_base_of(const struct ssa_value *value, uint64_t *offset);
/* Whether its results are what the kernel's parameters hold, and if so from which offset on. */
bool ssa_reads_param(const struct ssa_insn *insn, uint64_t *offset);
/* A device function's SSA_RESULTS, or NULL if it never returns. */
const struct ssa_insn *ssa_results_of(const struct ssa_func *func);

static inline unsigned ssa_bits(const struct ssa_value *value)
{
    return ptx_type_bits(value->type);
}

static inline bool ssa_is_op(const struct ssa_insn *insn, enum ptx_op op)
{
    return insn && insn->kind == SSA_PTX && insn->ptx->op == op;
}

/* An f32 that `.sat` has brought between 0 and 1. */
static inline bool ssa_is_fraction(const struct ssa_value *value)
{
    return value->type == PTX_F32 && value->def && value->def->kind == SSA_PTX &&
           ptx_has(value->def->ptx, MOD_SAT);
}

static inline bool ssa_is_header(const struct ssa_bb *bb)
{
    return bb->loop && bb->loop->header == bb;
}

/* A NULL loop is the whole function. */
static inline bool ssa_loop_has(const struct ssa_loop *loop, const struct ssa_bb *bb)
{
    return !loop || (bb->id >= loop->header->id && bb->id <= loop->latch->id);
}

static inline bool ssa_is_below(const struct ssa_bb *bb, const struct ssa_bb *ancestor)
{
    return bb->id >= ancestor->id && bb->id <= ancestor->last_below;
}

static inline bool ssa_is_uniform(const struct ssa_value *value)
{
    return value->shape.kind == SSA_REGULAR && value->shape.stride == 0 && value->shape.repeats;
}

/* A load or store of global memory whose lanes are, or are guessed to be, evenly spaced. */
static inline bool ssa_is_dense_access(const struct ssa_insn *insn)
{
    if (!ssa_is_op(insn, OP_LD) && !ssa_is_op(insn, OP_ST))
        return false;
    struct ssa_shape address = insn->src[0].value->shape;
    return insn->ptx->space == PTX_GLOBAL && (address.kind == SSA_REGULAR || address.guessed) &&
           address.stride != 0;
}

static inline bool ssa_switched_off(const struct ssa_program *program, enum debug_flag flag)
{
    return program->spec->debug >> flag & 1;
}

static inline bool ssa_wants_serial(const struct ssa_program *program)
{
    return program->spec->serial || (program->spec->debug >> DEBUG_SERIAL & 1);
}

/* Whether a tool would notice a change in the order in which warps run, or in how they wait. */
static inline bool ssa_order_is_watched(const struct jit_spec *spec)
{
    return spec->hooks && !(spec->hooks & JIT_HOOK_VALID_RANGES);
}

static inline int64_t ssa_sign_extend(uint64_t bits, unsigned width)
{
    return width >= 64 ? (int64_t)bits : (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* ---- The passes, in order ---- */

/* passes.c: runs them all, given the program's first five fields. */
void ssa_build(struct ssa_program *program);

/* translate.c: fills in program->funcs from program->kernel. */
void ssa_translate(struct ssa_program *program);
void ssa_structure(struct ssa_func *func);
void ssa_make_ssa(struct ssa_func *func);
void ssa_simplify(struct ssa_func *func);
void ssa_rewrite_idioms(struct ssa_func *func);
/* threads.c */
void ssa_tabulate_threads(struct ssa_func *func);
/* pairs.c */
void ssa_join_pairs(struct ssa_func *func);
void ssa_remove_dead(struct ssa_func *func);
/* locals.c */
void ssa_interleave_locals(struct ssa_func *func);
void ssa_contract(struct ssa_func *func);
void ssa_fix_nans(struct ssa_func *func);
/* widened.c */
void ssa_narrow_loads(struct ssa_func *func);
/* hooks.c */
void ssa_spare_results(struct ssa_func *func);
/* polls.c */
void ssa_add_polls(struct ssa_program *program);
/* lanes.c */
void ssa_analyze_lanes(struct ssa_program *program);
/* fields.c, which needs its results */
void ssa_join_fields(struct ssa_func *func);
/* balance.c */
void ssa_allow_balancing(struct ssa_program *program);
/* serial.c: sets program->serial_form, or program->serial if that form is wanted. */
void ssa_consider_serial(struct ssa_program *program);
/* patterns.c */
void ssa_find_patterns(struct ssa_func *func);
/* subnormals.c */
void ssa_rule_out_subnormals(struct ssa_func *func);
/* convergence.c */
void ssa_name_convergence(struct ssa_program *program);
void ssa_instrument(struct ssa_program *program);
/* uses.c: whether a load or store is volatile or has a memory order. */
bool ssa_is_strong(const struct ssa_insn *insn);

/* lanes.c: whether `insn` may split the strand, and whether `bb` is in the set. */
bool ssa_may_split(const struct ssa_func *func, const struct ssa_insn *insn);
bool ssa_set_has(struct ssa_bb_set set, const struct ssa_bb *bb);

/* Marks `culprit`, if it is not NULL. */
void ssa_print(const struct ssa_func *func, const struct ssa_insn *culprit, FILE *out);
/* Fails the compilation, naming `pass`, unless the function is in structured SSA form. */
void ssa_validate(const struct ssa_func *func, const char *pass);

#endif
