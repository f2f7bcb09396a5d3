/* The state shared by the files that turn the SSA form into the lane IR. */
#ifndef HOSTWARP_JIT_LOWER_EMITTER_H
#define HOSTWARP_JIT_LOWER_EMITTER_H

#include "jit/lower/builder.h"
#include "jit/lower/lower.h"
#include "jit/ssa/shapes.h"

/* In SSA instructions. Beyond it, the time to compile counts for more. */
enum { LONG_FUNCTION = 1000 };

/* What stands for one SSA value. */
struct slot {
    struct lane_value *parts[SSA_MAX_RUNS]; /* the bases of a regular value, or else its vector */
    struct val *variables;                  /* of a phi: where the edges leave those */
    struct lane_value *mask;                /* of a predicate, if scalar code gave it */
    struct lane_value *holds;               /* of a guard: whether nothing wrapped */
};

/* What stands for one SSA block. */
struct place {
    struct lane_bb *test, *body; /* one and the same if the mask cannot be empty */
    struct val arrived;          /* a variable: the lanes that are bound for it */
    struct val mask;             /* with which the body starts */
    bool takes_turns;            /* it heads a loop at which a block's warps should */
};

struct emitter {
    struct builder b;
    const struct ssa_program *program;
    /* By index in the module: the place in the kernel's links. */
    uint32_t *function_links, *variable_links;

    bool asks_for_sweeps; /* no wait so far needs a stack for each warp */

    /* The function in hand. */
    const struct ssa_func *func;
    struct lane_bb *finish;
    struct val words; /* a device function's parameters and results */
    struct val frame, warp_index, block_x, lane_ids;
    struct val serial_lane;       /* if the program is serial */
    struct slot *slots;           /* by value */
    uint32_t *use_counts;         /* see lane_loops.c */
    struct form **forms;          /* see outline.c */
    bool has_been_long[OP_COUNT]; /* some lowering of the operation, so far */
    struct val passed_site;       /* in an outlined instruction */
    struct place *places;         /* by block */
    uint32_t size;                /* in SSA instructions */
    uint32_t block_length;        /* likewise, since the last boundary */
    uint32_t chain_length;        /* how many of those at its end compute on vectors */
    uint32_t last_place;          /* for a debugger */
    bool in_general_version;      /* of blocks that have another for a full warp */

    /* The instruction in hand, and its sources as its lowering got them. */
    const struct ssa_bb *bb;
    const struct ssa_insn *insn;
    const struct val *sources;
    struct batch *batch; /* see batch.c */
    bool on_rare_path;   /* from which the making of vectors must not be hoisted */
};

/* ---- function.c ---- */

void emit_call(struct emitter *e, const struct ssa_insn *insn);
struct val emit_argument(struct emitter *e, uint64_t index);
void emit_results(struct emitter *e, const struct ssa_insn *insn);

/* ---- flow.c ---- */

/* Runs the function's blocks for the lanes of `mask`, and goes on at e->finish. */
void emit_flow(struct emitter *e, struct val mask);
/* After a wait: if the strand has been split and this copy lost the active lanes, it goes on with
 * those that it has. */
void emit_split_test(struct emitter *e);

/* ---- steps.c and order.c ---- */

/* An s64 that says how the value changes on each turn of `loop` or, without one, from block to
 * block, or no value. It is only an estimate, since it ignores wraps. */
struct val emit_step(struct emitter *e, const struct ssa_loop *loop, const struct ssa_value *value);
/* Asked just before the loop's header is lowered. */
bool emit_wants_turns(struct emitter *e, const struct ssa_loop *loop);
bool emit_wants_blocks_inside(const struct emitter *e);

/* ---- insn.c ---- */

void emit_insn(struct emitter *e, const struct ssa_insn *insn);
/* Runs a pure instruction on whole vectors, whatever its shape, and returns its first result. */
struct val emit_in_all_lanes(struct emitter *e, const struct ssa_insn *insn);
/* The same on scalars. */
struct val emit_on_scalars(struct emitter *e, const struct ssa_insn *insn, const struct val *src);

/* ---- lane_loops.c ---- */

/* Emits a stretch from `first` on and returns its last instruction, or else returns NULL. */
const struct ssa_insn *emit_lane_loops(struct emitter *e, const struct ssa_insn *first);

/* ---- outline.c ---- */

/* Calls the lowering of the instruction in hand, or applies a function that it has made before. */
void emit_lowering(struct emitter *e, lowering *lower, const struct operands *o);

/* ---- lines.c ---- */

bool emits_lines(const struct emitter *e);
void lines_begin_function(struct emitter *e);
void emit_line(struct emitter *e, const struct ssa_insn *insn);
/* What follows belongs to no line, or again to the last one. */
void lines_leave(struct emitter *e);
void lines_resume(struct emitter *e);

/* ---- masks.c ---- */

/* Returns false unless the instruction's result is a predicate that scalar code can work out. */
bool emit_as_mask(struct emitter *e, const struct ssa_insn *insn);
struct val mask_of_predicate(struct emitter *e, const struct ssa_value *pred);

/* ---- idle.c ---- */

/* Sets warp->useful, before a call that may yield. */
void emit_useful_lanes(struct emitter *e);

/* ---- links.c ---- */

void emit_find_links(struct emitter *e, const struct jit_links *links);
/* Scalar u64s: the addresses of what has this index in the module, and the site in hand. */
struct val emit_variable_address(struct emitter *e, uint64_t index);
struct val emit_function_address(struct emitter *e, uint64_t index);
struct val emit_site(struct emitter *e);

/* ---- sregs.c ---- */

/* A special register in the given lanes: a scalar lane number, or all of them. */
struct val emit_sreg(struct emitter *e, enum ptx_sreg sreg, struct val lane);
struct val emit_block_size(struct emitter *e, unsigned axis);

/* ---- values.c ---- */

/* A scalar if the value is uniform, and else a vector. */
struct val value_get(struct emitter *e, const struct ssa_value *value);
struct val value_use(struct emitter *e, const struct ssa_use *use);
/* What a value is in one lane, provided that its guard holds. */
struct val value_in_lane(struct emitter *e, const struct ssa_value *value, unsigned lane);
/* Sets a uniform or varying value, or one base of a regular one. */
void value_set(struct emitter *e, const struct ssa_value *value, unsigned part, struct val x);
void value_test_guard(struct emitter *e, const struct ssa_value *guard);
/* A scalar predicate, or no value if the shape always holds. */
struct val value_holds(struct emitter *e, const struct ssa_value *value);
/* stride * i in lane i of each run. */
struct val value_steps(struct emitter *e, enum ptx_type type, int64_t stride, unsigned run);

/* ---- builder_call.c ---- */

/* Enters a branch for the active `lanes` in which `pred` holds, unless it never does. The caller
 * ends that with emit_fault, and goes on in the block that this returns, or else NULL. */
struct lane_bb *emit_fault_test(struct emitter *e, struct val pred, struct val *lanes);
void emit_fault(struct emitter *e, struct val lanes, enum jit_fault fault, struct val address);
void emit_poll(struct emitter *e);
void emit_tick(struct emitter *e);
/* Calls a hook that takes the access and `memory`. The second calls hw_hook_access. */
struct val emit_hook_call(struct emitter *e, const char *hook, struct val access,
                          struct val memory);
struct val emit_access_hook(struct emitter *e, struct val access, struct val addresses);

/* ---- batch.c ---- */

/* Returns false unless the instruction is in an ssa_batch, which is emitted whole at its first. */
bool emit_in_batch(struct emitter *e, const struct ssa_insn *insn);

/* ---- barrier_event.c ---- */

/* Returns false unless it is an event of __syncthreads() that most warps can keep to themselves. */
bool emit_barrier_event(struct emitter *e, const struct ssa_insn *insn);

/* ---- count.c ---- */

void emit_count_event(struct emitter *e, const struct ssa_insn *insn);

/* ---- access.c ---- */

void emit_load(struct emitter *e, const struct ssa_insn *insn);
void emit_store(struct emitter *e, const struct ssa_insn *insn);
/* Whether it is a load or store that is faster when the mask is known to be full. */
bool access_suffers_from_mask(const struct emitter *e, const struct ssa_insn *insn);

/* ---- builder_flow.c ---- */

/* A block takes its position when it is first entered. */
struct lane_bb *bld_new_bb(struct builder *b);
void bld_enter(struct builder *b, struct lane_bb *bb);
void bld_jump(struct builder *b, struct lane_bb *to, unsigned flags);
void bld_branch(struct builder *b, struct val pred, struct lane_bb *yes, struct lane_bb *no,
                unsigned odds);
/* It must be declared where it dominates all its uses, and holds nothing at first. */
struct val bld_variable(struct builder *b, enum ptx_type type, bool varying);
struct val bld_get(struct builder *b, struct val variable);
void bld_set(struct builder *b, struct val variable, struct val x);

#endif
