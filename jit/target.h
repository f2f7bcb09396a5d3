/* The processor that kernels run on, as the lowering sees it: what is cheap there. Both tiers get
 * the same lane IR for one target, and so give the same bits. */
#ifndef HOSTWARP_JIT_TARGET_H
#define HOSTWARP_JIT_TARGET_H

#include "ptx/module.h"

/* The sets of instructions that the interpreter and the back end know. */
enum jit_level { JIT_BASELINE, JIT_AVX2, JIT_AVX512 };

/* It has no padding. */
struct jit_target {
    uint8_t level;  /* enum jit_level; not for the lowering */
    bool is_native; /* code may use all that this very processor has */

    /* The operations that jit/lanes/ops.def leaves to the target. */
    bool has_directed_fma, has_halves, has_scale, has_rsqrt_estimate, has_byte_operations;

    bool rounds_cheaply;     /* an instruction can name its direction of rounding */
    bool masks_cheaply;      /* a masked move is as quick as a plain one, and takes any item */
    bool masks_words;        /* there are masked moves at least for items of 4 and 8 bytes */
    bool masks_hide_streams; /* the processor's prefetcher does not follow masked moves */
    /* The instruction beats a load or store for each lane: for 4-byte items and indices, and for
     * items and indices of 4 or 8 bytes. */
    bool gathers_words, gathers_any, scatters_any;

    uint8_t signature[96]; /* differs between any two processors that may get different code */
};

/* `choice` is a value of HOSTWARP_CPU, or NULL. Fails for one that this machine cannot run. */
bool jit_target_choose(const char *choice, struct jit_target *target, struct ptx_error *error);
/* Names the vector instructions that kernels get on this machine, for a user. */
const char *jit_describe_processor(bool *is_slow);

#endif
