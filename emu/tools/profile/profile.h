/* What the files of the profiler share.
 *
 * Each cluster has a meter of its own, so counting takes no lock. When a worker gives the cluster
 * up, the meter is added to its launch and to its kernel's lines. Nothing grows with the grid. */
#ifndef HOSTWARP_EMU_TOOLS_PROFILE_PROFILE_H
#define HOSTWARP_EMU_TOOLS_PROFILE_PROFILE_H

#include "emu/exec/launch.h"
#include "emu/observer.h"
#include "emu/tools/profile/segment.h"
#include "jit/counters.h"

/* What one run of an instruction adds to the counts. */
struct step {
    const struct ptx_insn *insn;
    const struct ptx_loc *loc; /* its source line, or the one before it, or NULL */
    uint32_t line;             /* an index into the kernel's lines */
    uint32_t flops;            /* for each lane */
    uint8_t flop_kind;         /* enum counter */
    uint8_t mix;               /* enum counter */
    bool branches, is_barrier;
    bool is_unmeasured; /* it moves memory in a way that we have no addresses for */
};

/* A source line, or a PTX instruction that has none. */
struct source_line {
    const struct step *step;    /* one of its instructions */
    struct line_record *record; /* once it has run */
};

/* Lasts as long as the process, but points into the kernel's module. */
struct profiled_kernel {
    uint64_t library;
    uint32_t function, id;
    struct kernel_record *record; /* or NULL */
    uint32_t step_count, line_count;
    struct step *steps; /* as jit_counters.tallies */
    struct source_line *lines;
};

struct profiled_launch {
    struct profiled_kernel *kernel;
    struct launch_record record;
};

/* What each request of a pattern adds to three counters in a row. */
struct cost {
    uint32_t line;
    uint16_t first; /* enum counter */
    uint16_t amounts[3];
};

struct meter {
    const struct profiled_kernel *kernel;
    struct line_record **lines;      /* each made when it is first needed */
    struct cost costs[JIT_PATTERNS]; /* as counters->seen */
    struct jit_counters *counters;
};

/* ---- kernel.c ---- */

bool profile_wants(const struct emu_library *library, const struct ptx_function *entry);
/* Counts a launch as begun. NULL if memory is short. */
struct profiled_kernel *profile_kernel(const struct emu_grid *grid);
/* Adds the meter's lines to the launch and its kernel. */
void profile_add_lines(struct profiled_launch *launch, const struct meter *meter);
void profile_library(struct emu_library *library, const struct ptx_module *ptx,
                     const struct emu_card *card);

/* ---- step.c ---- */

/* Fills in all but the place. */
struct step step_of(const struct ptx_insn *insn);

/* ---- meter.c ---- */

bool meter_attach(struct cluster *cluster);
void meter_collect(struct cluster *cluster);
uint32_t meter_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                      const struct jit_lanes *addresses);

/* ---- request.c ---- */

/* One access by a warp. The space is not generic, and `lanes` is not 0. */
struct request {
    enum jit_access_kind kind;
    enum ptx_space space;
    uint32_t bytes, lanes;
    const uint64_t *addresses;
};

/* Fills in all but the line. If the request is the worst so far, it replaces one of the samples. */
struct cost request_cost(const struct request *request, struct sample samples[SAMPLE_KINDS]);

/* ---- timeline.c ---- */

struct place_record place_of(const struct emu_device *device, const struct emu_stream *stream);
/* Sets the callbacks that record calls, copies and host functions. */
void timeline_observe(struct emu_observer *observer);

#endif
