/* A tool that watches the device, and kernels through the hooks of jit/abi.h. A process has at most
 * one. It sets the callbacks that it needs, and may keep its state in any `watch` field. */
#ifndef HOSTWARP_EMU_OBSERVER_H
#define HOSTWARP_EMU_OBSERVER_H

#include "emu/stream/op.h"

struct cluster;
struct emu_grid;

struct emu_observer {
    uint32_t hooks; /* enum jit_hook: what kernels are compiled with */
    /* If set, only the kernels that it accepts are. It holds the lock. */
    bool (*watches)(struct emu_kernel *kernel);

    /* Around the life of each grid, those that device code launches too, and of each cluster that
     * runs some of its blocks. They must not take the lock. A grid's `watch` starts as its task's.
     */
    void (*grid_created)(struct emu_grid *grid);
    void (*grid_released)(struct emu_grid *grid);
    bool (*cluster_acquired)(struct cluster *cluster); /* false if memory is short */
    void (*cluster_released)(struct cluster *cluster);

    /* These run on any worker without the lock, and never while a fault is being replayed. */
    void (*cluster_started)(struct cluster *cluster);
    uint32_t (*access)(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                       const struct jit_lanes *addresses);
    uint32_t (*runs)(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                     struct jit_runs *runs);
    void (*event)(struct jit_warp *warp, uint32_t active, jit_site site, enum jit_event event,
                  uint32_t count, const struct jit_lanes *in);
    /* Returns whether it has told the user. */
    bool (*deadlocked)(const struct jit_warp *warp, uint32_t lanes, jit_site site,
                       const char *what);
    /* In the handler of a fault on a protected page. Returns whether it has cured it. */
    bool (*faulted)(void *address, const void *instruction, bool writes, bool in_kernel);

    /* Without the lock, while the image is still there. */
    void (*library_parsed)(struct emu_library *library, const struct ptx_module *ptx,
                           const struct emu_card *card);

    /* These hold the lock. Only a tool that is chosen early sees every library. */
    void (*library_created)(struct emu_library *library);
    void (*library_released)(struct emu_library *library);
    void (*stream_created)(const struct emu_stream *stream);
    void (*stream_destroyed)(const struct emu_stream *stream);
    void (*task_queued)(struct emu_task *task);
    void (*task_started)(struct emu_task *task);
    void (*task_ended)(struct emu_task *task);
    /* A library's call has named memory that it can use, or that it cannot. */
    void (*operand_used)(struct emu_task *task, const struct library_operand *operand);
    void (*operand_refused)(struct emu_task *task, const struct library_operand *operand,
                            enum status fault, const char *why);
    /* A library has found a fault itself, of a kind in base/finding.def. The task may be NULL. */
    void (*library_reported)(struct emu_task *task, const char *kind, const char *message);
    void (*allocated)(struct emu_allocation *allocation);
    void (*released)(struct emu_allocation *allocation);
    /* The host has learnt that the point is reached or, if it has no stream, all of the context's
     * first `count` submissions. */
    void (*host_saw)(struct emu_context *context, struct emu_point point);
    /* Whether the calling thread may free what is not allocated, or in a stream that is gone. */
    bool (*excuses_free)(void);
    /* A launch with <<<...>>>, which has no result for the program to test. */
    void (*launch_failed)(enum status status);
    /* Before a call of the runtime or driver API takes the lock. */
    void (*call_coming)(const char *name);
    /* Around each call of the runtime or driver API. The second may unlock. */
    void (*call_began)(const char *name);
    void (*call_ended)(const char *name, enum status status);
};

/* NULL in a plain run. It never changes once the device is initialized. */
extern const struct emu_observer *emu_observer;

/* If set, it writes where the calling thread is in a script, as FILE:LINE. It takes Python's GIL,
 * so it must not be called with the lock. */
extern void (*_Atomic emu_locate_script)(char *place, size_t size);

/* These set it to the tool that the environment asks for. The first runs as libraries are
 * registered, before the program's main, and the second when the device is initialized. */
void emu_observer_choose_early(void);
void emu_observer_choose(void);

#define EMU_OBSERVES(callback) (__builtin_expect(emu_observer != NULL, 0) && emu_observer->callback)
#define EMU_OBSERVE(callback, ...) \
    (EMU_OBSERVES(callback) ? (void)emu_observer->callback(__VA_ARGS__) : (void)0)

#endif
