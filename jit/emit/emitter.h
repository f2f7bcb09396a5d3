/* The state shared by the files that turn the IR into LLVM's. */
#ifndef HOSTWARP_JIT_EMIT_EMITTER_H
#define HOSTWARP_JIT_EMIT_EMITTER_H

#include "jit/builder.h"
#include "jit/ir/shapes.h"
#include "jit/target.h"

/* In IR instructions. Beyond it, the time to compile counts for more. */
enum { LONG_FUNCTION = 1000 };

/* What stands for one IR value. */
struct slot {
    LLVMValueRef parts[IR_MAX_RUNS];     /* the bases of a regular value, or else its vector */
    LLVMValueRef variables[IR_MAX_RUNS]; /* of a phi: where the edges leave those */
    LLVMValueRef mask;                   /* of a predicate, if scalar code gave it */
    LLVMValueRef holds;                  /* of a guard: whether nothing wrapped */
};

/* What stands for one IR block. */
struct place {
    LLVMBasicBlockRef test, body; /* one and the same if the mask cannot be empty */
    LLVMValueRef arrived;         /* a variable: the lanes that are bound for it */
    struct val mask;              /* with which the body starts */
};

/* Stack memory that every call of a function shares. It grows to the largest request. */
struct scratch {
    LLVMValueRef memory;
    uint32_t bytes;
};

struct emitter {
    struct builder b;
    const struct ir_program *program;
    const struct jit_target *target;
    LLVMValueRef *functions; /* as program->funcs */
    struct lines *lines;     /* NULL unless it is for a debugger */
    uint64_t stack_bytes;    /* an upper bound on all functions' frames */

    /* The function in hand. */
    const struct ir_func *func;
    LLVMValueRef function;
    LLVMBasicBlockRef prologue, finish;
    LLVMValueRef grid, block, params;
    LLVMValueRef words; /* a device function's parameters and results */
    struct val frame, warp_index, block_x;
    struct val serial_lane; /* if the program is serial */
    struct relay *relay;    /* NULL unless warps take turns at a loop */
    struct slot *slots;     /* by value */
    struct place *places;   /* by block */
    struct scratch scratch[2];
    uint32_t size;           /* in IR instructions */
    uint32_t block_length;   /* likewise, since LLVM's block was last ended */
    uint32_t chain_length;   /* how many of those at its end compute on vectors */
    bool in_general_version; /* of blocks that have another for a full warp */

    /* The instruction in hand, and its sources as its lowering got them. */
    const struct ir_bb *bb;
    const struct ir_insn *insn;
    const struct val *sources;
    bool on_rare_path; /* from which LLVM must not hoist the making of vectors */
};

enum scratch_use { SCRATCH_IN, SCRATCH_OUT };

/* ---- function.c ---- */

/* Fills the module with the program's code. Returns how much stack one call of each needs. */
uint64_t emit_program(const struct ir_program *program, const struct jit_target *target,
                      LLVMModuleRef module, LLVMBuilderRef llvm);
void emit_call(struct emitter *e, const struct ir_insn *insn);
struct val emit_argument(struct emitter *e, uint64_t index);
void emit_results(struct emitter *e, const struct ir_insn *insn);

/* ---- flow.c ---- */

/* Runs the function's blocks for the lanes of `mask`, and goes on at e->finish. */
void emit_flow(struct emitter *e, struct val mask);
/* After a wait: if the strand has been split and this copy lost the active lanes, it goes on with
 * those that it has. */
void emit_split_test(struct emitter *e);
/* Binds all 32 lanes for the block, and none for any other. */
void emit_all_lanes_at(struct emitter *e, const struct ir_bb *bb);

/* ---- relay.c ---- */

/* Around a straight kernel's loop over its warps, and around that loop's body. They do nothing
 * unless the kernel has a loop at which its warps should take turns. */
void relay_begin_rounds(struct emitter *e, unsigned warps);
void relay_begin_warp(struct emitter *e);
void relay_end_warp(struct emitter *e, unsigned warps);
void relay_end_rounds(struct emitter *e);
bool relay_is_at(const struct emitter *e, const struct ir_loop *loop);
/* For that loop: before its header is emitted, and on its back edge once the phis are set. */
void relay_enter_loop(struct emitter *e, LLVMBasicBlockRef header);
void relay_pause_if_full(struct emitter *e);

/* ---- insn.c ---- */

void emit_insn(struct emitter *e, const struct ir_insn *insn);
/* Runs a pure instruction on whole vectors, whatever its shape, and returns its first result. */
struct val emit_in_all_lanes(struct emitter *e, const struct ir_insn *insn);

/* ---- lines.c: all but emit_line do nothing without JIT_AID_LINES ---- */

void lines_begin(struct emitter *e);
void lines_begin_function(struct emitter *e);
void lines_end(struct emitter *e);
void emit_line(struct emitter *e, const struct ir_insn *insn);
/* What follows belongs to no line, or again to the last one. */
void lines_leave(struct emitter *e);
void lines_resume(struct emitter *e);

/* ---- masks.c ---- */

/* Returns false unless the instruction's result is a predicate that scalar code can work out. */
bool emit_as_mask(struct emitter *e, const struct ir_insn *insn);
struct val mask_of_predicate(struct emitter *e, const struct ir_value *pred);
/* A vector of the mask's bits for at most 32 `lanes`. */
LLVMValueRef mask_spread(struct emitter *e, struct val mask, const int *lanes, unsigned count);

/* ---- idle.c ---- */

/* Sets warp->useful, before a call that may yield. */
void emit_useful_lanes(struct emitter *e);

/* ---- sregs.c ---- */

/* A special register in the given lanes: a scalar lane number, or all of them. */
struct val emit_sreg(struct emitter *e, enum ptx_sreg sreg, struct val lane);

/* ---- values.c ---- */

/* A scalar if the value is uniform, and else a vector. */
struct val value_get(struct emitter *e, const struct ir_value *value);
struct val value_use(struct emitter *e, const struct ir_use *use);
/* What a regular value is in one lane, provided that its guard holds. */
struct val value_in_lane(struct emitter *e, const struct ir_value *value, unsigned lane);
/* Sets a uniform or varying value, or one base of a regular one. */
void value_set(struct emitter *e, const struct ir_value *value, unsigned part, struct val x);
void value_test_guard(struct emitter *e, const struct ir_value *guard);
/* A scalar predicate, or no value if the shape always holds. */
struct val value_holds(struct emitter *e, const struct ir_value *value);
/* One scalar for each of `count` runs, as a vector. */
struct val value_spread(struct emitter *e, const struct val *bases, unsigned count);
/* stride * i in lane i of each run. */
struct val value_steps(struct emitter *e, enum ptx_type type, int64_t stride, unsigned run);

/* ---- builder_call.c ---- */

void emit_poll(struct emitter *e);
void emit_tick(struct emitter *e);
/* Calls hw_hook_access. */
struct val emit_access_hook(struct emitter *e, struct val access, struct val addresses);

/* ---- count.c ---- */

void emit_count_event(struct emitter *e, const struct ir_insn *insn);

/* ---- access.c ---- */

void emit_load(struct emitter *e, const struct ir_insn *insn);
void emit_store(struct emitter *e, const struct ir_insn *insn);
/* Whether it is a load or store that is faster when the mask is known to be full. */
bool access_suffers_from_mask(const struct emitter *e, const struct ir_insn *insn);

/* ---- llvm.c: shorthands ---- */

LLVMBasicBlockRef llvm_block(struct emitter *e);
void llvm_go_on_in(struct emitter *e, LLVMBasicBlockRef block);
/* Goes on in a new block, which LLVM will not join to this one. */
void llvm_break_block(struct emitter *e);
/* Call it for each instruction. It ends a block that has grown long. */
void llvm_limit_block(struct emitter *e, const struct ir_insn *next);
enum odds { ODDS_UNKNOWN, ODDS_RARE, ODDS_USUAL };
void llvm_branch(struct emitter *e, struct val pred, LLVMBasicBlockRef yes, LLVMBasicBlockRef no,
                 enum odds odds);
/* Asks for the loop that this jump closes to be unrolled, if its turns can be counted. */
void llvm_unroll(struct emitter *e, LLVMValueRef jump);
/* The same value, in a register of that class, but so that LLVM cannot see where it comes from. If
 * it `stays`, neither it nor its users move to an earlier block. */
LLVMValueRef llvm_opaque(struct emitter *e, LLVMValueRef x, char register_class, bool stays);
LLVMValueRef llvm_variable(struct emitter *e, LLVMTypeRef type);
LLVMValueRef llvm_read(struct emitter *e, LLVMValueRef variable);
/* Aligned to 64 bytes, and good until the next request of that use. */
LLVMValueRef llvm_scratch(struct emitter *e, enum scratch_use use, uint32_t bytes);
LLVMTypeRef llvm_pointer_type(struct emitter *e);
LLVMValueRef llvm_pointer(struct emitter *e, struct val address);
LLVMValueRef llvm_offset(struct emitter *e, LLVMValueRef pointer, int64_t bytes);
LLVMValueRef llvm_load(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer, unsigned align);
LLVMValueRef llvm_store(struct emitter *e, LLVMValueRef value, LLVMValueRef pointer,
                        unsigned align);
/* A field that does not change while the function runs, which lets LLVM move or repeat the load. */
struct val llvm_fixed_field(struct emitter *e, LLVMValueRef base, size_t offset,
                            enum ptx_type type);
/* The same for a pointer to at least `bytes` readable bytes. */
LLVMValueRef llvm_fixed_pointer(struct emitter *e, LLVMValueRef base, size_t offset, size_t bytes);
/* Whether one of those two made the instruction. */
bool llvm_is_fixed_field(struct emitter *e, LLVMValueRef insn);
#define FIXED_GRID(e, field, type) \
    llvm_fixed_field(e, (e)->grid, offsetof(struct jit_grid, field), type)
#define FIXED_BLOCK(e, field, type) \
    llvm_fixed_field(e, (e)->block, offsetof(struct jit_block, field), type)
#define FIXED_WARP(e, field, type) \
    llvm_fixed_field(e, (e)->b.warp, offsetof(struct jit_warp, field), type)
#define SET_WARP(e, field, x) \
    llvm_store(e, (x).ref, llvm_offset(e, (e)->b.warp, offsetof(struct jit_warp, field)), 4)
/* Elements of x and then y. A negative index means that any will do. */
LLVMValueRef llvm_shuffle(struct emitter *e, LLVMValueRef x, LLVMValueRef y, const int *indices,
                          unsigned count);
LLVMValueRef llvm_intrinsic(struct emitter *e, const char *name, LLVMTypeRef *overloads,
                            unsigned overload_count, LLVMValueRef *args, unsigned count);
/* A NULL `value` names one of LLVM's own attributes, and any other a string attribute. */
LLVMAttributeRef llvm_attribute(struct emitter *e, const char *name, const char *value);

#endif
