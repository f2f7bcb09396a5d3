/* The contract between compiled kernels and the device that runs them.
 *
 * Compiled code runs a whole warp at once, on a stack of its own. Lanes that diverge wait inside
 * that code, under masks, until they reconverge. The lanes that one run of the code carries are a
 * strand, and a warp is normally one strand.
 *
 * When the active lanes must wait for lanes that are not active, the scheduler splits the strand
 * by copying its stack. The call that asked to wait then returns twice, as fork does, and each
 * time warp->lanes says which lanes that copy goes on with: the callers, once their wait is over,
 * and all the others, at once. Strands never merge again; they meet through the scheduler. */
#ifndef HOSTWARP_JIT_ABI_H
#define HOSTWARP_JIT_ABI_H

#include "base/x86/context.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    JIT_LANES = 32,
    /* The distance between the shared memories of a cluster's blocks. */
    JIT_SHARED_WINDOW = 1 << 19,
};

/* Names an instruction: its function's index in the module, and its index in that function. */
typedef uint64_t jit_site;
#define JIT_SITE(function, insn) ((jit_site)(function) << 32 | (insn))

/* What holds for a whole launch. */
struct jit_grid {
    const uint8_t *params;     /* aligned to 64 bytes */
    const uint64_t *variables; /* the address of each global and const variable, by its index */
    const uint32_t *links;     /* see struct jit_links */
    uint64_t function_base;    /* a function's address is this plus JIT_FUNCTION_STRIDE * index */
    uint64_t const_begin, const_end; /* the module's constant memory */
    uint64_t id;
    uint64_t workspace; /* %envreg1 (high half) and %envreg2: the barrier of a cooperative launch */
    uint64_t graph_exec;
    uint32_t grid_dim[3], block_dim[3], cluster_dim[3];
    uint32_t dynamic_shared, explicit_cluster;
    uint32_t sm_count, warps_per_sm, clock_khz;
};
enum { JIT_FUNCTION_STRIDE = 16 };

struct jit_block {
    /* A shared address is a signed 32-bit offset from here, and the sum is its generic address.
     * The blocks of a cluster have the same `shared`; a block's own memory starts at `origin`. */
    uint8_t *shared;
    uint32_t origin; /* rank in the cluster * JIT_SHARED_WINDOW */
    uint32_t id[3];
    uint32_t sm;
    uint8_t *local;        /* that of its first warp, which the others' follows */
    uint32_t votes, tally; /* of a reducing barrier: so far, which starts at 0, and in the end */
    /* The code of a `divisible` kernel, which is straight, runs only these warps of a block. */
    uint32_t first_warp, end_warp;
    /* JIT_HOOK_SYNC: the warps at a __syncthreads(), and a name for where the last one came to it.
     */
    uint32_t waiting_warps;
    uint64_t waiting_at;
    struct jit_counters *counters;  /* JIT_HOOK_COUNT */
    struct interp_program *program; /* if the block is interpreted */
};

/* The addresses for which one test in the code lets an aligned access pass by the hook. */
struct jit_valid_range {
    uint64_t first, count;
};
enum { JIT_MOST_RANGES = 1 << 14 };

struct jit_warp {
    /* When all of a strand's lanes reach `bar.sync 0`, compiled code saves its context here, loads
     * the context `next`, and jumps there with `next` in rdi and this warp in rsi. No other
     * register survives. Linking a block's warps in a ring makes that the whole barrier; linking
     * them to the scheduler lets it count. Whoever resumes a warp passes the warp in rdi. */
    struct stack_context context;
    struct stack_context *next;
    const struct jit_grid *grid;
    struct jit_block *block;
    uint8_t *local;    /* lane n's local memory starts at n * jit_code.local_stride */
    void *stack_floor; /* a device function that is entered below this has overflowed the stack */
    uint32_t index;    /* in the block */
    uint32_t lanes;    /* of the running strand; compiled code clears those that exit */
    uint32_t others;   /* the lanes of the warp's other strands that have not exited */
    int32_t polls;     /* counted down by loops that may wait; at zero they call hw_yield */
    uint32_t useful;   /* at a yield: the idle lanes that could do more than wait for the active */
    uint32_t swappers; /* lanes that have done an atomic cas or exch, and so may hold a lock */
    /* JIT_HOOK_VALID_RANGES: jit_facts.range_count of them. Only hooks change them. */
    const struct jit_valid_range *valid_ranges;
    /* JIT_SUPPORT_TIMEOUT: counted down by every loop and recursion, which call hw_tick at zero. So
     * do the long loops of a `preemptible` kernel. */
    int32_t ticks;
    jit_site barrier; /* JIT_SUPPORT_TIMEOUT: where it last switched to `next` */
};

/* Runs warp->lanes of one warp to their end. Code that has sweeps (struct jit_facts) never leaves
 * its stack, and instead runs every warp of `count` blocks, from block->id on along x. It keeps
 * block->id and warp->index up to date, and sets warp->lanes itself. */
typedef void jit_entry(struct jit_warp *warp, uint32_t count);

/* Runs the rest of an interpreted call, from a basic block of a lane function on. */
typedef void jit_resume(struct jit_warp *warp, void *frame, void *scratch, uint64_t point);
#define JIT_RESUME_POINT(function, bb) ((uint64_t)(function) << 32 | (bb))

/* An object has one or the other under this name. */
#define JIT_ENTRY_SYMBOL "hostwarp_entry"
/* Keeps a device function from taking the name of a routine or of memcpy. */
#define JIT_FUNCTION_PREFIX "device."

/* A value in each lane, zero-extended. */
struct jit_lanes {
    _Alignas(64) uint64_t lane[JIT_LANES];
};

/* The forms in which lowerings call C code; see jit/lower/builder.h and jit/routines.def. */
typedef uint64_t jit_lane_routine(uint64_t a, uint64_t b, uint64_t c, uint64_t mode);
typedef void jit_warp_routine(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                              const struct jit_lanes *in, struct jit_lanes *out);

/* ---- What the device provides ---- */

enum jit_fault {
    JIT_FAULT_TRAP,
    JIT_FAULT_MISALIGNED,
    JIT_FAULT_ILLEGAL_ADDRESS,
    JIT_FAULT_ILLEGAL_INSTRUCTION,
    JIT_FAULT_STACK_OVERFLOW,
    JIT_FAULT_BAD_CALL,       /* through a pointer that names no function of this module */
    JIT_FAULT_BAD_TEXTURE,    /* `address` is the handle */
    JIT_FAULT_SURFACE_BOUNDS, /* `address` is the coordinate */
};

/* Ends the launch, blaming the lowest lane of `lanes`. */
_Noreturn void hw_fault(struct jit_warp *warp, uint32_t lanes, jit_site site, enum jit_fault fault,
                        uint64_t address);

/* The `active` lanes have gone round a loop that may be waiting. Refills warp->polls. May split. */
void hw_yield(struct jit_warp *warp, uint32_t active, jit_site site);
/* The same for a routine that knows that the lanes are waiting. Its row has POLLS and MEETS. */
void hw_pause(struct jit_warp *warp, uint32_t active, jit_site site);

/* Refills warp->ticks, or never returns. Does not split, but may go on in another thread. */
void hw_tick(struct jit_warp *warp, uint32_t active, jit_site site);

/* Waits until every lane that an active lane names in `members` has come to a meeting or exited.
 * Then fills in the other lanes of `values[0..count)` with what those lanes brought, and returns
 * the lanes that met. May split: the copy that lost the active lanes returns 0. */
uint32_t hw_meet(struct jit_warp *warp, uint32_t active, jit_site site,
                 const struct jit_lanes *members, struct jit_lanes *values, uint32_t count);

/* Bits of jit_spec.hooks. The code of a plain launch has none. */
enum jit_hook {
    JIT_HOOK_ACCESS = 1 << 0,
    JIT_HOOK_SYNC = 1 << 1,
    JIT_HOOK_FLOW = 1 << 2,
    JIT_HOOK_VALUES = 1 << 3,
    /* With JIT_HOOK_ACCESS: an access has the flags below, and shared variables are padded. */
    JIT_HOOK_USES = 1 << 4,
    /* With JIT_HOOK_USES: an access calls hw_hook_runs instead, and only if it is outside its
     * valid range. */
    JIT_HOOK_VALID_RANGES = 1 << 5,
    /* Instead of all those: the code counts its own flow and accesses; see jit/counters.h. */
    JIT_HOOK_COUNT = 1 << 6,
};

/* What the warp routine hw_hook_event is told, in the low byte of its mode. The rest is a count.
 * Events follow the PTX as it is written, whatever the compiler then makes of it. */
enum jit_event {
    /* JIT_HOOK_FLOW: the active lanes come to `count` instructions in a row, from the site on. */
    JIT_EVENT_STRETCH,
    /* JIT_HOOK_FLOW: they come to a guarded instruction, and input 0 says which of them run it. */
    JIT_EVENT_GUARD,
    /* JIT_HOOK_SYNC: around an instruction that may order memory or wait. The `count` inputs are
     * its sources before it, if it waits or is asynchronous, and its results after it, with lists
     * flattened. */
    JIT_EVENT_BEFORE_SYNC,
    JIT_EVENT_AFTER_SYNC,
    /* JIT_HOOK_USES: the same, where the first result surely matters. */
    JIT_EVENT_AFTER_CONSUMED_SYNC,
    /* The same without inputs: after an atomic whose result is not used, and around
     * __syncthreads(). Code whose warps never split reports only a warp that comes to another
     * barrier than jit_block.waiting_at, and one that leaves while it is in `waiting_warps`. The
     * hook clears both fields when the first leaves. */
    JIT_EVENT_AFTER_UPDATE,
    JIT_EVENT_BEFORE_BARRIER,
    JIT_EVENT_AFTER_BARRIER,
    /* JIT_HOOK_VALUES: they have run an instruction, or are about to if it jumps or calls. The
     * `count` inputs are the registers that it has set, cut to 64 bits. */
    JIT_EVENT_VALUES,
    /* JIT_HOOK_COUNT alone: they are about to jump to, or call, whatever input 0 chooses. */
    JIT_EVENT_CHOICE,
};
#define JIT_EVENT_MODE(event, count) ((uint64_t)(count) << 8 | (event))

enum jit_access_kind { JIT_LOAD, JIT_STORE, JIT_ATOMIC };
#define JIT_ACCESS(kind, space, bytes) ((uint32_t)(kind) << 24 | (uint32_t)(space) << 16 | (bytes))
#define JIT_ACCESS_KIND_OF(access) ((enum jit_access_kind)((access) >> 24 & 3))
#define JIT_ACCESS_SPACE_OF(access) ((enum ptx_space)((access) >> 16 & 0xf))
#define JIT_ACCESS_BYTES_OF(access) ((access) & 0xff)
/* A store with a number from 1 up stores just what the last load with that number has loaded. */
#define JIT_ACCESS_COPY(number) ((uint32_t)(number) << 8)
#define JIT_ACCESS_COPY_OF(access) ((access) >> 8 & 0xff)
enum {
    JIT_ACCESS_ASYNC = 1 << 20,      /* it goes on after its instruction */
    JIT_ACCESS_RACE_FREE = 1 << 21,  /* as long as the block's threads meet at the same barriers */
    JIT_ACCESS_IN_TAIL = 1 << 22,    /* it is in the common code after the last barrier */
    JIT_ACCESS_KEPT = 1 << 23,       /* what it reads is at least stored somewhere */
    JIT_ACCESS_CONSUMED = 1 << 26,   /* what it reads matters: it is not only copied, or chosen */
    JIT_ACCESS_DECIDES = 1 << 27,    /* a branch depends on what it reads */
    JIT_ACCESS_STRONG = 1 << 28,     /* it is atomic, volatile, or has a memory order */
    JIT_ACCESS_LEVEL = 1 << 29,      /* all lanes store one value */
    JIT_ACCESS_SAME_VALUE = 1 << 30, /* so do all threads of the launch */
};
#define JIT_ACCESS_UNUSED (UINT32_C(1) << 31) /* nothing uses what it reads */

/* JIT_HOOK_ACCESS: called before each access with its generic addresses. Returns the lanes that
 * may go ahead; the others load zero. */
uint32_t hw_hook_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                        const struct jit_lanes *addresses);

/* An access's generic addresses: lane i of run r is at `starts[r] + i * stride`. */
enum { JIT_MOST_RUNS = 4 };
struct jit_runs {
    uint64_t starts[JIT_MOST_RUNS];
    int64_t stride;
    uint32_t count; /* 0 if the lanes are not evenly spaced, and only `addresses` has them */
    uint32_t range; /* the valid range that it has missed, or JIT_MOST_RANGES if it has none */
    /* An address that passes stands for the bytes from `below` before it until `above` after it,
     * which may be those of several loads. */
    uint32_t below, above;
    struct jit_lanes addresses; /* the hook may fill them in */
};

/* JIT_HOOK_VALID_RANGES: as hw_hook_access. */
uint32_t hw_hook_runs(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                      struct jit_runs *runs);

static inline void jit_spell_out(struct jit_runs *runs)
{
    enum { SHORTEST = JIT_LANES / JIT_MOST_RUNS };
    uint64_t stride = (uint64_t)runs->stride;
    uint64_t start = 0;
    for (unsigned part = 0, run = 0; runs->count && part < JIT_MOST_RUNS; part++) {
        bool begins_run = part * runs->count % JIT_MOST_RUNS == 0;
        start = begins_run ? runs->starts[run++] : start + SHORTEST * stride;
        for (unsigned i = 0; i < SHORTEST; i++)
            runs->addresses.lane[part * SHORTEST + i] = start + i * stride;
    }
}

#endif
