/* Memory pools, from which EMU_OP_ALLOC takes and to which EMU_OP_FREE gives back. */
#ifndef HOSTWARP_EMU_MEMORY_POOL_H
#define HOSTWARP_EMU_MEMORY_POOL_H

#include "emu/stream/stream.h"

struct emu_pool {
    unsigned references;
    void *handle;              /* NULL once destroyed */
    struct emu_device *device; /* NULL for a pool of host memory */
    enum emu_memory_kind kind;
    bool is_default;
    bool shareable, imported; /* with, and from, another process */
    uint64_t max_size;        /* 0 for no limit */
    uint64_t release_threshold;
    uint64_t used, used_high, reserved, reserved_high;
    int reuse[3];                         /* the cudaMemPoolReuse* switches */
    uint32_t readers;                     /* a bit for each device that was given access */
    LIST_HEAD(, emu_allocation) draining; /* freed, and still in use by queued work */
    LIST_ENTRY(emu_pool) link;
};

enum status emu_pool_create(struct emu_device *device, enum emu_memory_kind kind,
                            struct emu_pool **result);
/* Ends the handle. Its allocations stay valid. */
void emu_pool_destroy(struct emu_pool *pool);
void emu_pool_retain(struct emu_pool *pool);
void emu_pool_release(struct emu_pool *pool);
enum status emu_pool_find(const void *handle, struct emu_pool **pool);

/* Each place (a device, or NULL for the host) has a default and a current pool of each kind. */
enum status emu_pool_default(struct emu_device *device, enum emu_memory_kind kind,
                             struct emu_pool **pool);
enum status emu_pool_current(struct emu_device *device, enum emu_memory_kind kind,
                             struct emu_pool **pool);
void emu_pool_make_current(struct emu_pool *pool);

/* Gives up reserved memory beyond what is in use and beyond `keep`. */
void emu_pool_trim(struct emu_pool *pool, uint64_t keep);

/* ---- For the queue and the memory map ---- */

/* Memory that is valid from the stream's present end on. */
enum status emu_pool_alloc(struct emu_stream *stream, struct emu_pool_request *request);
/* The program has freed a pool's allocation. Later work in the stream `freed_in` may have it. */
void emu_pool_freed(struct emu_allocation *allocation);
/* Its bytes are going back to the heap. */
void emu_pool_forget(struct emu_allocation *allocation);
/* The host has waited: each pool shrinks to its release threshold. */
void emu_pools_settle(void);

#endif
