/* Dynamic parallelism. A launch from the host and all that it launches in turn are a family, and
 * each of their grids and copies is a job. The threads that work on the first grid run them all.
 *
 * A job is complete once its own work has ended and its children are complete, the tail launches
 * last. Every call here is safe from any thread, and none may hold the device's lock. */
#ifndef HOSTWARP_EMU_EXEC_FAMILY_H
#define HOSTWARP_EMU_EXEC_FAMILY_H

#include "emu/device/launch.h"

struct job;

/* ---- For grid.c ---- */

/* Whether the kernel can reach the device runtime. */
bool family_is_needed(const struct ptx_kernel *kernel);
/* Returns the job of the family's first grid, or NULL if memory is short. */
struct job *family_create(struct emu_grid *grid);
/* Drops whatever has not run. */
void family_release(struct job *first);
enum emu_grid_progress family_work(struct job *first);

/* ---- For the threads of a running job ---- */

/* A launch and its parameters. Unless it is launched, it lasts until its owner's grid ends. */
struct job_buffer {
    struct job *owner; /* NULL once launched */
    LIST_ENTRY(job_buffer) link;
    struct emu_launch launch;
    size_t size;
    _Alignas(64) uint8_t params[];
};

struct job_transfer {
    char *target;
    const char *source;
    size_t target_pitch, source_pitch, width, height;
    bool is_fill;
    uint8_t value;
};

/* A cudaStream_t, and the block whose default stream it may stand for. */
struct job_stream {
    uint64_t handle, block;
};

enum job_handle_kind { JOB_NO_HANDLE, JOB_STREAM, JOB_EVENT };

struct job_buffer *job_buffer_create(struct job *job, size_t size);
/* The job's buffer that has these parameters, or NULL. A wild pointer may fault. */
struct job_buffer *job_buffer_find(const struct job *job, void *params);

/* The launch has been checked. If this succeeds, the buffer is no longer the caller's. Only tail
 * launches count towards `most_pending`: how many others are pending depends on a GPU's timing. */
enum status job_launch(struct job *job, struct job_stream stream, struct job_buffer *buffer,
                       size_t most_pending);
enum status job_transfer(struct job *job, struct job_stream stream,
                         const struct job_transfer *transfer);
enum status job_record(struct job *job, struct job_stream stream, uint64_t event);
enum status job_wait(struct job *job, struct job_stream stream, uint64_t event);

/* Handles mean something only to the job that made them. */
enum status job_handle_create(struct job *job, enum job_handle_kind kind, uint64_t *handle);
enum status job_handle_destroy(struct job *job, enum job_handle_kind kind, uint64_t handle);

/* Each thread's last error. The first returns false if memory is short. */
bool job_set_error(struct job *job, uint64_t thread, enum status error);
enum status job_error(struct job *job, uint64_t thread, bool clear);

#endif
