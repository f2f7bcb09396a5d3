/* The passes that give a card's result to programs which race by the model but not on a card, and
 * what they share. Each only narrows the orders that CUDA allows, so none can spoil a correct
 * program. None runs under a schedule seed, whose job is to expose such races. */
#ifndef HOSTWARP_JIT_SSA_RACES_H
#define HOSTWARP_JIT_SSA_RACES_H

#include "jit/ssa/ssa.h"

/* copies.c, which comes before the rest. */
void ssa_guess_copies(struct ssa_func *func);

/* ---- origins.c: which of the kernel's parameters an address may come from ---- */

enum { SSA_MOST_ORIGINS = 63 };
/* A variable, a pointer that was loaded, or a parameter beyond that many. */
#define SSA_OTHER_ORIGIN (UINT64_C(1) << SSA_MOST_ORIGINS)

struct ssa_origins {
    uint32_t words[SSA_MOST_ORIGINS]; /* by origin: which 8-byte word of the parameters it is */
    uint32_t count;
    uint64_t **sets; /* by function and value */
};

struct ssa_origins ssa_find_origins(const struct ssa_program *program);
/* The set of origins of source 0. It is never empty. */
uint64_t ssa_origins_of(const struct ssa_origins *origins, const struct ssa_func *func,
                        const struct ssa_insn *access);

/* ---- The passes, which need the results of ssa_analyze_lanes and keep them ---- */

void ssa_order_neighbours(struct ssa_program *program);
void ssa_find_overlaps(struct ssa_program *program, const struct ssa_origins *origins);
void ssa_hold_outputs(struct ssa_program *program, const struct ssa_origins *origins);
void ssa_keep_lines_whole(struct ssa_program *program, const struct ssa_origins *origins);

static inline bool ssa_is_load(const struct ssa_insn *insn)
{
    return ssa_is_op(insn, OP_LD) || ssa_is_op(insn, OP_LDU);
}

/* Whether it is a load or store that may reach `space`. */
static inline bool ssa_may_access(const struct ssa_insn *insn, enum ptx_space space)
{
    return (ssa_is_load(insn) || ssa_is_op(insn, OP_ST)) &&
           (insn->ptx->space == space || insn->ptx->space == PTX_GENERIC);
}

/* For each lane of a load, a store or an atomic. */
static inline uint32_t ssa_access_bytes(const struct ssa_insn *insn)
{
    const struct ptx_insn *ptx = insn->ptx;
    uint32_t count = ptx_has(ptx, MOD_V8) ? 8 : ptx_has(ptx, MOD_V4) ? 4 : 1 + ptx_has(ptx, MOD_V2);
    return count * ptx_type_bits(ptx->types[0]) / 8;
}

/* Code for blocks of any size is judged by a typical one. */
static inline const uint32_t *ssa_block_dim(const struct ssa_program *program)
{
    static const uint32_t linear[] = {256, 1, 1};
    static const uint32_t solid[] = {16, 8, 2};
    const uint32_t *size = program->spec->block_dim;
    return size[0] ? size : size[1] ? linear : solid;
}

static inline uint32_t ssa_block_threads(const struct ssa_program *program)
{
    const uint32_t *size = ssa_block_dim(program);
    return size[0] * size[1] * size[2];
}

/* Calls a warp routine, with the address of `access` as its input unless that is NULL. */
static inline struct ssa_insn *ssa_call_routine(struct ssa_cursor at, const char *routine,
                                                const struct ssa_insn *access, uint32_t dst_count)
{
    struct ssa_insn *call = ssa_insert(&at, SSA_SERVICE, access != NULL, dst_count);
    call->routine = routine;
    if (access)
        call->src[0] = access->src[0];
    return call;
}

static inline struct ssa_cursor ssa_before(struct ssa_func *func, struct ssa_insn *insn)
{
    return (struct ssa_cursor){func, insn->bb, insn, insn->site};
}

static inline struct ssa_cursor ssa_after(struct ssa_func *func, const struct ssa_insn *insn)
{
    return (struct ssa_cursor){func, insn->bb, insn->next, insn->site};
}

#endif
