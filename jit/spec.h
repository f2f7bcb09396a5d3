/* What a kernel's code is made for, and what the device learns of it. */
#ifndef HOSTWARP_JIT_SPEC_H
#define HOSTWARP_JIT_SPEC_H

#include "jit/abi.h"
#include "ptx/module.h"

/* All that code is specialized on, besides its PTX and the CPU. It has no padding. */
struct jit_spec {
    uint64_t aligned_params; /* bit n: the 8-byte word n of the parameters is a multiple of 16 */
    /* Bit n % 64: a store through word n waits for the rest of its wave; see emu/exec/wave.h. Such
     * code is never straight. */
    uint64_t held_outputs;
    uint64_t debug;        /* the DEBUG_NO_* bits of debug_flags() */
    uint32_t block_dim[3]; /* 0 stands for any size along that axis */
    uint32_t stack_bytes;  /* cudaLimitStackSize */
    uint32_t hooks;        /* enum jit_hook */
    uint8_t clustered;     /* whether a cluster has more than one block */
    uint8_t serial;        /* whether it is the kernel's serial form */
    uint16_t small_grid;   /* whether its blocks along x have at most JIT_SMALL_GRID threads */
    uint32_t supports;     /* enum jit_support */
    /* 0, or one of JIT_BRANCH_ORDERS orders for the sides of branches. Such code is never straight,
     * and leaves the order of a warp's atomics to the device. */
    uint32_t branch_order;
};
#define JIT_SMALL_GRID (1ULL << 31)
enum { JIT_BRANCH_ORDERS = 16 };

/* 0 if the code is for any number. */
static inline uint32_t jit_block_threads(const struct jit_spec *spec)
{
    return spec->block_dim[0] * spec->block_dim[1] * spec->block_dim[2];
}

/* Whether asynchronous work may end late, as it may under a schedule seed. A tool has to see the
 * work where it starts. */
static inline bool jit_delays_work(const struct jit_spec *spec)
{
    return spec->branch_order && spec->hooks == JIT_HOOK_ACCESS;
}

/* What the code supports beyond running. Unlike hooks, these leave its tuning on. */
enum jit_support {
    JIT_SUPPORT_TIMEOUT = 1 << 0,  /* see jit_warp.ticks */
    JIT_SUPPORT_DEBUGGER = 1 << 1, /* DWARF, and a place to stop for each line */
};

/* Two pointers, as 8-byte words of the parameters. If they are equal, a block's output lies on what
 * other blocks read, provided that the grid extends along one of `axes`. */
struct jit_overlap {
    uint32_t input : 14, output : 14;
    uint32_t axes : 4; /* bit 0 is x */
};

enum { JIT_MOST_OVERLAPS = 31 };
struct jit_overlaps {
    uint32_t count;
    struct jit_overlap pairs[JIT_MOST_OVERLAPS];
};

/* The pointers through which a kernel may write to global memory. Each may have any offset. */
struct jit_outputs {
    uint32_t params;    /* bit n % 32: the 8-byte word n of the parameters */
    uint16_t variables; /* whether the address of a variable is one */
    uint16_t anywhere;  /* whether there may be others */
};

/* Scalar code that runs one lane after another, and may be quicker; see jit/ssa/serial.c. */
struct jit_serial_form {
    uint64_t exists;
    uint64_t pointers; /* bit n: the 8-byte word n of the parameters. No two may be equal. */
};

/* What the device needs to know to run the code. */
struct jit_facts {
    struct jit_serial_form serial_form;
    uint32_t straight; /* no warp ever waits for another */
    /* If it is not 0, one call runs whole blocks, in so many loops over their warps; see jit_entry.
     * With just one, the warps can use the same local memory. */
    uint32_t sweeps;
    uint16_t divisible;    /* see jit_block.first_warp */
    uint16_t preemptible;  /* see jit_warp.ticks */
    uint32_t local_stride; /* bytes of local memory for each lane, a multiple of 16 */
    uint32_t local_bytes;  /* how many of those a thread may use */
    uint32_t native_stack; /* bytes of stack for compiled code, not counting routines it calls */
    uint32_t polls;        /* whether it may wait for another block, stream or the host */
    uint32_t range_count;  /* see jit_warp.valid_ranges */
    struct jit_overlaps overlaps;
    struct jit_outputs outputs; /* worked out only for the race detector */
};

/* Under JIT_HOOK_USES, how far a shared variable is moved up, so that a gap lies on both its sides.
 * NULL stands for dynamic shared memory. */
static inline uint32_t jit_shared_padding(const struct ptx_kernel *kernel,
                                          const struct ptx_variable *variable)
{
    enum { UNIT = 1024, UNITS = 24 };
    uint32_t units = kernel->shared_count < UNITS ? UNITS / (kernel->shared_count + 1) : 1;
    uint32_t gaps = 1;
    for (uint32_t i = 0; i < kernel->shared_count && gaps < UNITS; i++) {
        const struct ptx_variable *other = kernel->module->variables[kernel->shared[i].variable];
        gaps += other->size && (!variable || !variable->size || other->index < variable->index);
    }
    return gaps * units * UNIT;
}

#define JIT_LINK_FUNCTION (UINT32_C(1) << 31)

/* Code names functions and variables by their place in this table, and so stays valid when the rest
 * of its module changes. The table has each one's index in the module. */
struct jit_links {
    uint32_t *indices; /* a function's has JIT_LINK_FUNCTION added */
    uint32_t count;
};

#endif
