/* The state shared by the files that turn the lane IR into LLVM's. They choose the processor's
 * instructions, and decide nothing else: that is done by the time the lane IR is printed. */
#ifndef HOSTWARP_JIT_LLVM_BACKEND_H
#define HOSTWARP_JIT_LLVM_BACKEND_H

#include "jit/lanes/lanes.h"
#include "jit/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

enum { STRUCTURE_COUNT = LANE_BIT_OF_LINKS + 1 };

struct backend {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef llvm;
    struct arena *arena;
    struct ptx_error *error;
    const struct lane_program *program;
    const struct jit_target *target;
    bool resumable;          /* the entry point is a jit_resume */
    LLVMValueRef *functions; /* as program->funcs */
    struct lines *lines;     /* NULL unless it is for a debugger */

    /* The lane function in hand. */
    const struct lane_func *func;
    LLVMValueRef *values; /* by id; of a variable, its address */
    LLVMBasicBlockRef *blocks;
    struct regions *regions; /* NULL if it is one LLVM function, and has no frame */
    const struct lane_bb *bb;

    /* The LLVM function in hand. */
    LLVMValueRef function;
    LLVMBasicBlockRef prologue;
    LLVMValueRef structures[STRUCTURE_COUNT];
    LLVMValueRef scratch[LANE_SCRATCH_AREAS];
    LLVMValueRef frame;
    LLVMValueRef dense, indices; /* memory for the accesses that need some, once there are any */
};

/* ---- compile.c ---- */

/* Abandons the compilation. */
_Noreturn void backend_fail(struct backend *b, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- function.c ---- */

void build_program(struct backend *b);
/* It returns nothing, and its first parameter is the warp. */
LLVMValueRef declare_function(struct backend *b, const char *name, LLVMTypeRef *params,
                              unsigned count);
void begin_function(struct backend *b, LLVMValueRef function);
void build_bb(struct backend *b, const struct lane_bb *bb);
/* A value as the type of its definition, as an integer, as a float, and as an address. */
LLVMValueRef value_of(struct backend *b, const struct lane_value *value);
LLVMValueRef value_as(struct backend *b, const struct lane_value *value, lane_type type);
LLVMValueRef integer_of(struct backend *b, const struct lane_value *value);
LLVMValueRef float_of(struct backend *b, const struct lane_value *value);
LLVMValueRef pointer_of(struct backend *b, const struct lane_value *value);
void define(struct backend *b, const struct lane_value *value, LLVMValueRef x);

/* ---- regions.c ---- */

/* Builds the function in hand as several of LLVM's, which share a frame. */
void build_in_regions(struct backend *b, uint32_t index);
/* Adds the entry point of resumable code, before any function is built. */
void begin_resuming(struct backend *b);
bool is_in_frame(const struct backend *b, const struct lane_value *value);
LLVMValueRef load_from_frame(struct backend *b, const struct lane_value *value);
void store_in_frame(struct backend *b, const struct lane_value *value, LLVMValueRef x);
void build_application(struct backend *b, const struct lane_insn *insn);
/* Where to jump for a block, which may be in another region. */
LLVMBasicBlockRef way_to(struct backend *b, const struct lane_bb *to);

/* ---- operations.c and access.c ---- */

/* Returns the result of an instruction that has one and makes no access, or else NULL. */
LLVMValueRef build_operation(struct backend *b, const struct lane_insn *insn);
void build_access(struct backend *b, const struct lane_insn *insn);
/* per_lane.c. It replaces `items` by what it loads, or else stores them. */
void build_per_lane(struct backend *b, const struct lane_insn *insn, LLVMValueRef *items,
                    unsigned count);

/* ---- x86.c ---- */

/* `error` gets the reason for NULL. */
LLVMTargetMachineRef x86_open(const struct jit_target *target, struct ptx_error *error);
/* Returns NULL unless the operation needs an instruction of x86's own. */
LLVMValueRef x86_operation(struct backend *b, const struct lane_insn *insn);
/* A vector of the mask's bits for these lanes, or with NULL for all. A negative lane gives false.
 */
LLVMValueRef x86_spread_mask(struct backend *b, LLVMValueRef mask, const int *lanes,
                             unsigned count);
/* Returns NULL unless it does better than LLVM's portable gather. */
LLVMValueRef x86_gather(struct backend *b, const struct lane_insn *insn);
/* The same pointer, in a form that is safe as the base of LLVM's portable gather or scatter. */
LLVMValueRef x86_gather_base(struct backend *b, LLVMValueRef base, LLVMValueRef index);
void x86_switch_warp(struct backend *b);
void x86_order_stores_and_loads(struct backend *b);
void x86_nop(struct backend *b);

/* ---- lines.c: all do nothing unless the program has places ---- */

void lines_begin(struct backend *b);
void lines_begin_function(struct backend *b);
void lines_locate(struct backend *b, const struct lane_insn *insn);
void lines_stop(struct backend *b, const struct lane_insn *insn);
void lines_end(struct backend *b);

/* ---- shorthands.c ---- */

LLVMTypeRef llvm_type(struct backend *b, lane_type type);
LLVMTypeRef llvm_pointer_type(struct backend *b);
LLVMValueRef llvm_number(struct backend *b, lane_type type, uint64_t bits);
LLVMValueRef llvm_cast(struct backend *b, LLVMValueRef x, LLVMTypeRef type);
LLVMBasicBlockRef llvm_block(struct backend *b);
/* Memory in the prologue, aligned to LANE_ALIGNMENT. */
LLVMValueRef llvm_variable(struct backend *b, LLVMTypeRef type);
LLVMValueRef llvm_memory(struct backend *b, uint64_t bytes);
LLVMValueRef llvm_offset(struct backend *b, LLVMValueRef pointer, int64_t bytes);
LLVMValueRef llvm_load(struct backend *b, LLVMTypeRef type, LLVMValueRef pointer, unsigned align);
LLVMValueRef llvm_store(struct backend *b, LLVMValueRef x, LLVMValueRef pointer, unsigned align);
/* Tells LLVM that what a load reads does not change, which lets it move or repeat the load. */
LLVMValueRef llvm_fix(struct backend *b, LLVMValueRef load);
LLVMValueRef llvm_splat(struct backend *b, LLVMValueRef x, unsigned count);
/* Elements of x and then y, which may be NULL. A negative index means that any will do. */
LLVMValueRef llvm_shuffle(struct backend *b, LLVMValueRef x, LLVMValueRef y, const int *indices,
                          unsigned count);
LLVMValueRef llvm_slice(struct backend *b, LLVMValueRef vector, unsigned first, unsigned count);
/* Joins up to 32 equal vectors, and fills up to a power of two with anything. */
LLVMValueRef llvm_concat(struct backend *b, const LLVMValueRef *pieces, unsigned count);
LLVMValueRef llvm_intrinsic(struct backend *b, const char *name, LLVMTypeRef *overloads,
                            unsigned overload_count, LLVMValueRef *args, unsigned count);
/* Of an intrinsic that is overloaded on its first argument's type alone. */
LLVMValueRef llvm_simple_intrinsic(struct backend *b, const char *name, LLVMValueRef *args,
                                   unsigned count);
/* Calls a C function; `result` is NULL for void. */
LLVMValueRef llvm_call(struct backend *b, const char *name, LLVMTypeRef result, LLVMValueRef *args,
                       unsigned count);
/* Its declaration, whose type does not matter to a call. */
LLVMValueRef llvm_routine(struct backend *b, const char *name);
/* Gives a function or a call one of LLVM's own attributes, or with `text` a string attribute. */
void llvm_attribute(struct backend *b, LLVMValueRef owner, LLVMAttributeIndex index,
                    const char *name, uint64_t number);
void llvm_text_attribute(struct backend *b, LLVMValueRef owner, const char *name, const char *text);
void llvm_metadata(struct backend *b, LLVMValueRef insn, const char *kind, LLVMMetadataRef *items,
                   size_t count);
/* Keeps LLVM from joining the block to the one before it. */
void llvm_keep_apart(struct backend *b, LLVMBasicBlockRef block);

#endif
