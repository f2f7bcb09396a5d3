/* Runs one launch: hands its blocks to the workers that ask, and schedules their warps. */
#ifndef HOSTWARP_EMU_EXEC_GRID_H
#define HOSTWARP_EMU_EXEC_GRID_H

#include "jit/kernel.h"

struct emu_device;
struct emu_module;
struct emu_grid;

/* A launch that has passed every check. */
struct emu_grid_config {
    struct emu_device *device;
    struct emu_module *module; /* the caller keeps it alive until the grid is released */
    struct jit_module *jit;
    const struct jit_code *code;
    struct jit_spec spec; /* what `code` was made for */
    /* Copied, parameters and all. The grid fills in `id` and `workspace` itself. */
    struct jit_grid launch;
    uint32_t resident_blocks; /* how many blocks the card would run at once */
    /* To keep so many workers busy, a block may be cut into so many pieces; see balance.h. */
    uint32_t workers, most_pieces;
    _Atomic uint32_t *block_ticks; /* the kernel's, which lasts from launch to launch */
    bool cooperative;
    void *watch; /* the task's */
    /* If not NULL: while it is true, emu_grid_work returns as soon as a batch of blocks has ended.
     */
    const _Atomic bool *make_way;
};

enum emu_grid_error {
    EMU_GRID_OK,
    EMU_GRID_TRAP,
    EMU_GRID_ASSERT,
    EMU_GRID_ILLEGAL_ADDRESS,
    EMU_GRID_MISALIGNED,
    EMU_GRID_ILLEGAL_INSTRUCTION,
    EMU_GRID_STACK_OVERFLOW,
    EMU_GRID_BAD_CALL,
    EMU_GRID_NO_MEMORY,
    EMU_GRID_TIMEOUT,
    EMU_GRID_CANCELLED,
};

enum emu_grid_progress {
    /* Blocks that this thread ran are waiting for something outside them. The grid keeps them, for
     * any thread to go on with: see to other streams, then call again. */
    EMU_GRID_WAITING,
    /* Nothing is left to take, but other threads are still at work. Do not call again. */
    EMU_GRID_DRAINED,
    /* The launch, and all that it launched, has ended. Exactly one call returns this. */
    EMU_GRID_FINISHED,
};

/* What jit_spec.held_outputs has to be for a launch, given the facts of its ordinary code. */
uint64_t emu_grid_outputs_to_hold(const struct jit_facts *facts, const void *params,
                                  const uint32_t grid_dim[3]);

struct emu_grid *emu_grid_create(const struct emu_grid_config *config);
/* Only once no thread is inside emu_grid_work. */
void emu_grid_release(struct emu_grid *grid);

/* How many threads could work on it at once. */
uint32_t emu_grid_width(const struct emu_grid *grid);
/* Runs blocks on the calling thread, which may be the program's own: its floating-point state is
 * kept. Any number of threads may call at once, and a late call returns EMU_GRID_DRAINED. */
enum emu_grid_progress emu_grid_work(struct emu_grid *grid);
/* Makes the launch end soon: no block starts, and waiting ones are dropped. */
void emu_grid_cancel(struct emu_grid *grid);
/* Once finished. A fault has already printed its message. */
enum emu_grid_error emu_grid_result(const struct emu_grid *grid);

#endif
