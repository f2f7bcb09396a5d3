/* Dynamic parallelism. A launch from the host and all that it launches in turn are a launch tree,
 * and each of their grids and copies is an operation. The threads that work on the first grid run
 * them all.
 *
 * An operation is complete once its own work has ended and its children are complete, the tail
 * launches last. Every call here is safe from any thread. Only launch_tree_release may be called
 * with the device's lock. */
#ifndef HOSTWARP_EMU_EXEC_LAUNCH_TREE_H
#define HOSTWARP_EMU_EXEC_LAUNCH_TREE_H

#include "emu/device/launch.h"

struct nested_op;

/* ---- For grid.c ---- */

/* Whether the kernel can reach the device runtime. */
bool launch_tree_is_needed(const struct ptx_kernel *kernel);
/* Returns the operation of the launch tree's first grid, or NULL if memory is short. */
struct nested_op *launch_tree_create(struct emu_grid *grid);
/* Drops whatever has not run. */
void launch_tree_release(struct nested_op *first);
enum emu_grid_progress launch_tree_work(struct nested_op *first);

/* ---- For the threads of a running operation ---- */

/* A launch and its parameters. Unless it is launched, it lasts until its owner's grid ends. */
struct nested_buffer {
    struct nested_op *owner; /* NULL once launched */
    LIST_ENTRY(nested_buffer) link;
    struct emu_launch launch;
    size_t size;
    _Alignas(64) uint8_t params[];
};

struct nested_transfer {
    char *target;
    const char *source;
    size_t target_pitch, source_pitch, width, height;
    bool is_fill;
    uint8_t value;
};

/* A cudaStream_t, and the block whose default stream it may stand for. */
struct nested_stream {
    uint64_t handle, block;
};

enum nested_handle_kind { NESTED_NO_HANDLE, NESTED_STREAM, NESTED_EVENT };

struct nested_buffer *nested_buffer_create(struct nested_op *op, size_t size);
/* The operation's buffer that has these parameters, or NULL. A wild pointer may fault. */
struct nested_buffer *nested_buffer_find(const struct nested_op *op, void *params);

/* The launch has been checked. If this succeeds, the buffer is no longer the caller's. Only tail
 * launches count towards `most_pending`: how many others are pending depends on a GPU's timing. */
enum status nested_launch(struct nested_op *op, struct nested_stream stream,
                          struct nested_buffer *buffer, size_t most_pending);
enum status nested_transfer(struct nested_op *op, struct nested_stream stream,
                            const struct nested_transfer *transfer);
enum status nested_record(struct nested_op *op, struct nested_stream stream, uint64_t event);
enum status nested_wait(struct nested_op *op, struct nested_stream stream, uint64_t event);

/* Handles mean something only to the operation that made them. */
enum status nested_handle_create(struct nested_op *op, enum nested_handle_kind kind,
                                 uint64_t *handle);
enum status nested_handle_destroy(struct nested_op *op, enum nested_handle_kind kind,
                                  uint64_t handle);

/* Each thread's last error. The first returns false if memory is short. */
bool nested_set_error(struct nested_op *op, uint64_t thread, enum status error);
enum status nested_error(struct nested_op *op, uint64_t thread, bool clear);

#endif
