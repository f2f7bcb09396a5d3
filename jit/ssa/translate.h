/* Shared by the files that turn PTX into IR. */
#ifndef HOSTWARP_JIT_SSA_TRANSLATE_H
#define HOSTWARP_JIT_SSA_TRANSLATE_H

#include "jit/ssa/ssa.h"

/* What is known of one of the module's functions. */
struct callee {
    enum { CALLEE_NEW, CALLEE_OPEN, CALLEE_DONE } state;
    uint32_t call_sites;
    uint64_t size; /* in instructions, with what it inlines */
    bool recursive, inlined;
    struct ssa_func *func; /* once something calls it without inlining it */
};

/* Where a local or param variable lives. A param variable is an array of 32-bit registers, so that
 * arguments keep their lane shapes, unless its address is taken. */
struct binding {
    struct ssa_register **words; /* NULL if it is in the frame */
    uint32_t offset;             /* in the frame */
};

/* One PTX function's body, as it is being added to an IR function: its own, or a caller's. */
struct body {
    struct ssa_cursor *at;
    struct callee *callees; /* by function index */
    const struct ptx_function *ptx;
    struct ssa_register **registers, *carry;
    struct binding *bindings;
    struct ssa_bb **labels;
    struct ssa_bb *done; /* where `ret` goes */
    uint32_t frame_end;
    /* For accumulators.c: by register, as of so many instructions. */
    bool *holds_sum;
    uint32_t sums_followed;
};

/* An array of values that grows. */
struct values {
    struct ssa_value **items;
    uint32_t count;
};

static inline struct arena *body_arena(const struct body *body)
{
    return body->at->func->program->arena;
}

/* ---- translate.c ---- */

/* Adds `ptx` at the cursor, with its frame from `frame_start` on, and returns its results. */
struct values translate_body(struct ssa_cursor *at, struct callee *callees,
                             const struct ptx_function *ptx, uint32_t frame_start,
                             struct values arguments);
struct ssa_value *translate_read(struct body *body, const struct ptx_operand *operand);
void translate_write(struct body *body, const struct ptx_operand *operand, struct ssa_value *value);
/* Ends the block in hand with a fault, and goes on in a new one that nothing reaches. */
void translate_fault(struct body *body, enum jit_fault fault, struct ssa_value *address);
_Noreturn void translate_refuse(const struct body *body, enum ptx_status status, const char *why);

/* ---- variables.c ---- */

void bind_variables(struct body *body, uint32_t frame_start);
uint32_t variable_word_count(const struct ptx_variable *variable);
struct ssa_value *variable_address(struct body *body, const struct ptx_variable *variable);
/* Appends a param variable's words, or sets them from `words`. */
void variable_read_words(struct body *body, const struct ptx_variable *variable,
                         struct values *words);
void variable_write_words(struct body *body, const struct ptx_variable *variable,
                          struct ssa_value *const *words);
/* Translates an ld.param or st.param that needs no memory. Returns false for any other. */
bool translate_param_access(struct body *body, const struct ptx_insn *insn);
/* Appends a value as 32-bit words, or makes one of `type` from them. */
void split_into_words(struct body *body, struct ssa_value *value, struct values *words);
struct ssa_value *join_words(struct body *body, enum ptx_type type, struct ssa_value *const *words);

/* Loads a value of `type` from local memory or, given one, stores it. */
struct ssa_value *access_local(struct body *body, enum ptx_type type, struct ssa_value *address,
                               struct ssa_value *stored);

/* ---- hooks.c: each adds the events of jit/abi.h that the kernel is compiled for ---- */

/* On coming to the body's instruction `index`, before its guard. */
void hook_arrival(struct body *body, uint32_t index);
void hook_before(struct body *body, const struct ptx_insn *insn);
void hook_after(struct body *body, const struct ptx_insn *insn);

/* ---- accumulators.c ---- */

void translate_product_wait(struct body *body, const struct ptx_insn *insn);

/* ---- stack.c ---- */

/* Around each body. What the first returns goes to the second. */
struct ssa_value *stack_enter(struct body *body);
void stack_leave(struct body *body, struct ssa_value *saved);
void translate_stack(struct body *body, const struct ptx_insn *insn);

/* ---- frames.c ---- */

/* Sets the offset of each call's frame, and the program's sizes of local memory. */
void lay_out_frames(struct ssa_program *program);

/* ---- calls.c ---- */

/* Decides which functions to inline. The result is indexed by function. */
struct callee *plan_calls(struct ssa_program *program);
struct ssa_func *add_func(struct ssa_program *program, const struct ptx_function *ptx);
void translate_call(struct body *body, const struct ptx_insn *insn);

#endif
