/* The compiler's SSA form: PTX's own instructions over values, plus the few that PTX only implies.
 * All of it lives in the program's arena. */
#ifndef HOSTWARP_JIT_IR_IR_H
#define HOSTWARP_JIT_IR_IR_H

#include "base/debug.h"
#include "jit/abi.h"
#include "jit/spec.h"

#include <stdio.h>

enum { IR_SHORTEST_RUN = 8, IR_MAX_RUNS = JIT_LANES / IR_SHORTEST_RUN };

/* How a value differs between the active lanes.
 *
 * A regular value is `base + stride * i` in lane i of each run of `run` lanes, so scalar code that
 * computes the bases stands for it. A uniform value is the case of one run and no stride. */
struct ir_shape {
    enum { IR_UNSET, IR_REGULAR, IR_VARYING } kind;
    uint8_t run;
    bool repeats;  /* every run has the same base */
    uint8_t zeros; /* low bits that are zero in each base or, if varying, in each lane */
    bool guessed;  /* it varies, but `stride` and `run` are a guess that is worth a test */
    int64_t stride;
    /* A 32-bit index may wrap inside a warp before it is widened. If `guard` is set, the shape
     * holds only when a test made at that value passes, and is otherwise off by as much as it. */
    struct ir_value *guard;
};

struct ir_value {
    uint32_t id;
    enum ptx_type type;      /* only the width binds its users */
    struct ir_insn *def;     /* NULL for a constant */
    uint64_t bits;           /* of a constant, zero-extended */
    bool undefined;          /* a constant that stands for a register that was never written */
    struct ir_value *same;   /* what replaces it; see ir_apply_replacements */
    struct ir_value *likely; /* what a load probably gives back; see copies.c */
    uint32_t uses;           /* as of the last ir_remove_dead */
    struct ir_shape shape;
};

/* A value as one instruction reads it. */
struct ir_use {
    struct ir_value *value;
    enum ptx_type type;
};

enum ir_kind {
#define KIND(id, name, pure) IR_##id,
#include "jit/ir/kinds.def"
#undef KIND
};

struct ir_insn {
    enum ir_kind kind;
    const struct ptx_insn *ptx; /* IR_PTX */
    jit_site site;
    uint64_t imm;
    union {
        struct ir_func *callee; /* IR_CALL */
        const char *routine;    /* IR_SERVICE */
    };
    struct ir_use *src;
    struct ir_value **dst;
    uint32_t src_count, dst_count;
    bool is_row; /* an access of several items that needs only one item's alignment */
    struct ir_bb *bb;
    struct ir_insn *prev, *next;
};

enum ir_end {
    IR_JUMP,    /* to succ[0] */
    IR_BRANCH,  /* to succ[0] if `cond` holds, else to succ[1] */
    IR_EXIT_IF, /* lanes in which `cond` equals `exit_when` exit; the rest go to succ[0] */
    IR_EXIT,
    IR_RETURN,
};

/* A set of basic blocks, by rising position. Sets are shared, and never changed. */
struct ir_bb_set {
    struct ir_bb **items;
    uint32_t count;
};

struct ir_bb {
    uint32_t id;                  /* once ordered, the position in func->bbs */
    struct ir_insn *first, *last; /* phis come first, with one source for each predecessor */
    enum ir_end end;
    struct ir_value *cond;
    bool exit_when;
    struct ir_bb *succ[2], **preds;
    uint32_t succ_count, pred_count;
    uint32_t mark;      /* for a pass's own use */
    bool follows_guard; /* only a pure instruction's guard parts it from the block before */

    /* Set by ir_structure. */
    struct ir_loop *loop; /* the innermost, or NULL */
    /* The nearest dominator that is in no loop but those around this block. A block's descendants
     * take the positions from its own to `last_below`. */
    struct ir_bb *parent;
    uint32_t last_below;

    /* Set by ir_analyze_lanes. Blocks run in order of position, each under its own mask. */
    struct ir_bb_set waiting; /* where other lanes may be waiting while this block runs */
    bool waited_at;           /* it is in some block's `waiting` */
    bool joins;            /* its lanes may have come by different edges, or in different turns */
    bool may_be_empty;     /* it needs a test that any lane has come */
    struct ir_bb *mask_of; /* the first block known to have the same mask, if only itself */
};

/* A loop takes the positions from its header to its latch. The preheader and the latch are the
 * header's predecessors, in that order, and only jump to it. An exit edge leads to a block with no
 * other predecessor, whose phis are the only way for a value to leave the loop. */
struct ir_loop {
    struct ir_loop *parent;
    struct ir_bb *header, *preheader, *latch;
    bool innermost;
};

/* A PTX register, until ir_make_ssa has resolved its reads. */
struct ir_register {
    enum ptx_type type;
    struct ir_write {
        struct ir_bb *bb;
        struct ir_value *value; /* the last one written there */
    } *writes;
    struct ir_insn **reads;
    uint32_t write_count, read_count;
    struct ir_register *next;
};

/* The kernel, or a device function that was not inlined. Such a function takes and returns its
 * parameters as 32-bit words. */
struct ir_func {
    struct ir_program *program;
    const struct ptx_function *ptx;
    struct ir_bb **bbs; /* the entry first */
    struct ir_loop **loops;
    uint32_t bb_count, loop_count, value_count;
    struct ir_register *registers;
    uint32_t index;                        /* in program->funcs */
    uint32_t frame_bytes, frame_alignment; /* of local memory, for each lane */
};

struct ir_program {
    struct arena *arena;
    const struct ptx_kernel *kernel;
    const struct jit_spec *spec;
    struct ptx_error *error;
    bool rounds_cheaply;    /* the processor's instructions can name a direction of rounding */
    struct ir_func **funcs; /* the kernel first */
    uint32_t func_count;
    /* Each lane's local memory has frames from its start, and alloca's stack from its end. */
    uint32_t local_stride, frame_room, alloca_room;
    bool recursive;
    bool interleaved; /* see ir_interleave_locals; IR_FRAME is then the same in all lanes */
    bool polls;       /* some loop yields */
    bool calls_thin;  /* lanes may exit or be split off inside a call */
    bool may_split;   /* in any function */
    bool serial;      /* lanes run one after another, so every value is uniform */
    bool straight;    /* nothing ever waits */
    struct jit_overlaps overlaps;
};

#define ir_foreach_bb(bb, func)                       \
    for (struct ir_bb **bb##_at = (func)->bbs, *(bb); \
         bb##_at < (func)->bbs + (func)->bb_count && ((bb) = *bb##_at); bb##_at++)
/* The body may remove the instruction in hand. */
#define ir_foreach_insn(insn, bb)                             \
    for (struct ir_insn * (insn) = (bb)->first, *insn##_next; \
         (insn) && (insn##_next = (insn)->next, true); (insn) = insn##_next)
#define ir_foreach_phi(phi, bb) \
    for (struct ir_insn * (phi) = (bb)->first; (phi) && (phi)->kind == IR_PHI; (phi) = (phi)->next)

/* ---- ir.c ---- */

/* Where new instructions go: before `before`, or at the end of `bb` if that is NULL. */
struct ir_cursor {
    struct ir_func *func;
    struct ir_bb *bb;
    struct ir_insn *before;
    jit_site site;
};

/* Abandons the compilation. */
_Noreturn void ir_fail(struct ir_program *program, enum ptx_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct ir_bb *ir_new_bb(struct ir_func *func);
void ir_add_edge(struct ir_func *func, struct ir_bb *from, struct ir_bb *to);
/* Only before there are phis. */
void ir_redirect(struct ir_func *func, struct ir_bb *from, unsigned edge, struct ir_bb *to);
void ir_jump(struct ir_func *func, struct ir_bb *from, struct ir_bb *to);
void ir_branch(struct ir_func *func, struct ir_bb *from, struct ir_value *cond, struct ir_bb *yes,
               struct ir_bb *no);
unsigned ir_pred_index(const struct ir_bb *bb, const struct ir_bb *pred);

struct ir_value *ir_const(struct ir_func *func, enum ptx_type type, uint64_t bits);
struct ir_value *ir_undefined(struct ir_func *func, enum ptx_type type);
struct ir_insn *ir_insert(struct ir_cursor *at, enum ir_kind kind, uint32_t src_count,
                          uint32_t dst_count);
struct ir_value *ir_define(struct ir_func *func, struct ir_insn *insn, uint32_t index,
                           enum ptx_type type);
void ir_remove(struct ir_insn *insn);
/* An instruction with one result and at most one source. */
struct ir_value *ir_simple(struct ir_cursor *at, enum ir_kind kind, enum ptx_type type,
                           uint64_t imm, struct ir_value *source);
/* A PTX instruction that the text does not have. */
struct ptx_insn *ir_new_ptx(struct ir_func *func, enum ptx_op op, enum ptx_type type,
                            enum ptx_mod mod);
/* `op` on two integers of x's width. */
struct ir_value *ir_binary(struct ir_cursor *at, enum ptx_op op, struct ir_value *x,
                           struct ir_value *y);
struct ir_value *ir_equal(struct ir_cursor *at, struct ir_value *x, struct ir_value *y);
/* Cuts or extends x to `bits` bits. */
struct ir_value *ir_resize(struct ir_cursor *at, struct ir_value *x, unsigned bits, bool is_signed);
/* The parts, all of one width and lowest first, as one value. */
struct ir_value *ir_pack(struct ir_cursor *at, struct ir_value *const *parts, uint32_t count);

struct ir_register *ir_new_register(struct ir_func *func, enum ptx_type type);
struct ir_value *ir_read(struct ir_cursor *at, struct ir_register *reg);
void ir_write(struct ir_cursor *at, struct ir_register *reg, struct ir_value *value);

struct ir_value *ir_resolve(struct ir_value *value);
/* Makes every use name the value that has replaced its own. */
void ir_apply_replacements(struct ir_func *func);
bool ir_is_pure(const struct ir_insn *insn);
/* enum ptx_trait, for any kind of instruction. */
unsigned ir_traits(const struct ir_insn *insn);
/* What defines the value but for the constants that were added to it, whose sum goes to `offset`.
 */
const struct ir_insn *ir_base_of(const struct ir_value *value, uint64_t *offset);
/* Whether its results are what the kernel's parameters hold, and if so from which offset on. */
bool ir_reads_param(const struct ir_insn *insn, uint64_t *offset);
/* A device function's IR_RESULTS, or NULL if it never returns. */
const struct ir_insn *ir_results_of(const struct ir_func *func);

static inline unsigned ir_bits(const struct ir_value *value)
{
    return ptx_type_bits(value->type);
}

static inline bool ir_is_op(const struct ir_insn *insn, enum ptx_op op)
{
    return insn && insn->kind == IR_PTX && insn->ptx->op == op;
}

/* An f32 that `.sat` has brought between 0 and 1. */
static inline bool ir_is_fraction(const struct ir_value *value)
{
    return value->type == PTX_F32 && value->def && value->def->kind == IR_PTX &&
           ptx_has(value->def->ptx, MOD_SAT);
}

static inline bool ir_is_header(const struct ir_bb *bb)
{
    return bb->loop && bb->loop->header == bb;
}

/* A NULL loop is the whole function. */
static inline bool ir_loop_has(const struct ir_loop *loop, const struct ir_bb *bb)
{
    return !loop || (bb->id >= loop->header->id && bb->id <= loop->latch->id);
}

static inline bool ir_is_below(const struct ir_bb *bb, const struct ir_bb *ancestor)
{
    return bb->id >= ancestor->id && bb->id <= ancestor->last_below;
}

static inline bool ir_is_uniform(const struct ir_value *value)
{
    return value->shape.kind == IR_REGULAR && value->shape.stride == 0 && value->shape.repeats;
}

/* A load or store of global memory whose lanes are, or are guessed to be, evenly spaced. */
static inline bool ir_is_dense_access(const struct ir_insn *insn)
{
    if (!ir_is_op(insn, OP_LD) && !ir_is_op(insn, OP_ST))
        return false;
    struct ir_shape address = insn->src[0].value->shape;
    return insn->ptx->space == PTX_GLOBAL && (address.kind == IR_REGULAR || address.guessed) &&
           address.stride != 0;
}

static inline bool ir_switched_off(const struct ir_program *program, enum debug_flag flag)
{
    return program->spec->debug >> flag & 1;
}

static inline int64_t ir_sign_extend(uint64_t bits, unsigned width)
{
    return width >= 64 ? (int64_t)bits : (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* ---- The passes, in order ---- */

/* passes.c: runs them all, given the program's first five fields. */
void ir_build(struct ir_program *program);

/* translate.c: fills in program->funcs from program->kernel. */
void ir_translate(struct ir_program *program);
void ir_structure(struct ir_func *func);
void ir_make_ssa(struct ir_func *func);
void ir_simplify(struct ir_func *func);
void ir_rewrite_idioms(struct ir_func *func);
void ir_remove_dead(struct ir_func *func);
/* locals.c */
void ir_interleave_locals(struct ir_func *func);
void ir_contract(struct ir_func *func);
void ir_fix_nans(struct ir_func *func);
/* widened.c */
void ir_narrow_loads(struct ir_func *func);
/* polls.c */
void ir_add_polls(struct ir_program *program);
/* lanes.c */
void ir_analyze_lanes(struct ir_program *program);
/* serial.c and rows.c, which need its results */
bool ir_is_better_serial(const struct ir_program *program);
void ir_join_rows(struct ir_func *func);
/* convergence.c */
void ir_name_convergence(struct ir_program *program);
/* uses.c: sets the `imm` of each PTX instruction to the flags of its accesses. */
void ir_describe_uses(struct ir_func *func);
/* Whether a load or store is volatile or has a memory order. */
bool ir_is_strong(const struct ir_insn *insn);

/* lanes.c: whether `insn` may split the strand, and whether `bb` is in the set. */
bool ir_may_split(const struct ir_func *func, const struct ir_insn *insn);
bool ir_set_has(struct ir_bb_set set, const struct ir_bb *bb);

/* Marks `culprit`, if it is not NULL. */
void ir_print(const struct ir_func *func, const struct ir_insn *culprit, FILE *out);
/* Fails the compilation, naming `pass`, unless the function is in structured SSA form. */
void ir_validate(const struct ir_func *func, const char *pass);

#endif
