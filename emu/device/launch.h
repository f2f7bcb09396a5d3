/* A kernel launch: its description, the card's limits on it, and occupancy. */
#ifndef HOSTWARP_EMU_DEVICE_LAUNCH_H
#define HOSTWARP_EMU_DEVICE_LAUNCH_H

#include "emu/device/module.h"
#include "emu/exec/grid.h"

enum { EMU_MAX_PARAM_BYTES = 32764, EMU_MAX_CARVEOUT = 100 };

struct emu_launch {
    struct emu_kernel *kernel;
    uint32_t grid_dim[3], block_dim[3];
    uint32_t cluster_dim[3]; /* zeros unless the launch names a cluster size */
    size_t dynamic_shared;
    bool cooperative;
    uint64_t graph_exec; /* for %current_graph_exec */
    const void *params;  /* kernel->entry->param_bytes of them */
    /* Set by emu_launch_prepare. */
    const struct jit_code *code;
    struct jit_spec spec;
};

/* Lays out the arguments that `values` points to in `params`, which has room for them. */
enum status emu_launch_pack(const struct emu_kernel *kernel, void *const *values, void *params);
/* Checks the launch against the card and the kernel. A shape that the card refuses is
 * ST_INVALID_CONFIGURATION. */
enum status emu_launch_check(const struct emu_launch *launch);
/* Checks it and gets its code, which depends on the block's shape and on the parameters: call it
 * again after any change. May unlock; if it succeeds, the kernel is still there. */
enum status emu_launch_prepare(struct emu_launch *launch);
/* For a launch that the card would have run and we cannot. A program has no reason to test for
 * that, so the error becomes sticky. Returns `status`. */
enum status emu_launch_abandon(struct emu_context *context, enum status status);
/* Describes a prepared launch to emu/exec/grid.h. Needs no lock. */
void emu_launch_configure(const struct emu_launch *launch, struct emu_grid_config *config);

/* Without a cubin for the card, this is a nominal count that limits nothing. */
uint32_t emu_kernel_registers(const struct emu_kernel *kernel);
uint32_t emu_kernel_max_threads(const struct emu_kernel *kernel);
uint32_t emu_kernel_max_cluster(const struct emu_kernel *kernel);
/* How many such blocks one multiprocessor holds. A launch keeps that many resident if it must. */
uint32_t emu_kernel_occupancy(const struct emu_kernel *kernel, uint64_t threads,
                              size_t dynamic_shared);

#endif
