/* The passes that give a card's result to programs which race by the model but not on a card, and
 * what they share. Each only narrows the orders that CUDA allows, so none can spoil a correct
 * program. None runs under a schedule seed, whose job is to expose such races. */
#ifndef HOSTWARP_JIT_IR_RACES_H
#define HOSTWARP_JIT_IR_RACES_H

#include "jit/ir/ir.h"

/* copies.c, which comes before the rest. */
void ir_guess_copies(struct ir_func *func);

/* ---- origins.c: which of the kernel's parameters an address may come from ---- */

enum { IR_MOST_ORIGINS = 63 };
/* A variable, a pointer that was loaded, or a parameter beyond that many. */
#define IR_OTHER_ORIGIN (UINT64_C(1) << IR_MOST_ORIGINS)

struct ir_origins {
    uint32_t words[IR_MOST_ORIGINS]; /* by origin: which 8-byte word of the parameters it is */
    uint32_t count;
    uint64_t **sets; /* by function and value */
};

struct ir_origins ir_find_origins(const struct ir_program *program);
/* The set of origins of source 0. It is never empty. */
uint64_t ir_origins_of(const struct ir_origins *origins, const struct ir_func *func,
                       const struct ir_insn *access);

/* ---- The passes, which need the results of ir_analyze_lanes and keep them ---- */

void ir_order_neighbours(struct ir_program *program);
void ir_find_overlaps(struct ir_program *program, const struct ir_origins *origins);
void ir_hold_outputs(struct ir_program *program, const struct ir_origins *origins);
void ir_keep_lines_whole(struct ir_program *program, const struct ir_origins *origins);

static inline bool ir_is_load(const struct ir_insn *insn)
{
    return ir_is_op(insn, OP_LD) || ir_is_op(insn, OP_LDU);
}

/* Whether it is a load or store that may reach `space`. */
static inline bool ir_may_access(const struct ir_insn *insn, enum ptx_space space)
{
    return (ir_is_load(insn) || ir_is_op(insn, OP_ST)) &&
           (insn->ptx->space == space || insn->ptx->space == PTX_GENERIC);
}

/* For each lane of a load, a store or an atomic. */
static inline uint32_t ir_access_bytes(const struct ir_insn *insn)
{
    const struct ptx_insn *ptx = insn->ptx;
    uint32_t count = ptx_has(ptx, MOD_V8) ? 8 : ptx_has(ptx, MOD_V4) ? 4 : 1 + ptx_has(ptx, MOD_V2);
    return count * ptx_type_bits(ptx->types[0]) / 8;
}

/* Code for blocks of any size is judged by a typical one. */
static inline const uint32_t *ir_block_dim(const struct ir_program *program)
{
    static const uint32_t linear[] = {256, 1, 1};
    static const uint32_t solid[] = {16, 8, 2};
    const uint32_t *size = program->spec->block_dim;
    return size[0] ? size : size[1] ? linear : solid;
}

static inline uint32_t ir_block_threads(const struct ir_program *program)
{
    const uint32_t *size = ir_block_dim(program);
    return size[0] * size[1] * size[2];
}

/* Calls a warp routine, with the address of `access` as its input unless that is NULL. */
static inline struct ir_insn *ir_call_routine(struct ir_cursor at, const char *routine,
                                              const struct ir_insn *access, uint32_t dst_count)
{
    struct ir_insn *call = ir_insert(&at, IR_SERVICE, access != NULL, dst_count);
    call->routine = routine;
    if (access)
        call->src[0] = access->src[0];
    return call;
}

static inline struct ir_cursor ir_before(struct ir_func *func, struct ir_insn *insn)
{
    return (struct ir_cursor){func, insn->bb, insn, insn->site};
}

static inline struct ir_cursor ir_after(struct ir_func *func, const struct ir_insn *insn)
{
    return (struct ir_cursor){func, insn->bb, insn->next, insn->site};
}

#endif
