/* The emulated devices, and the contexts that hold a program's state on them. */
#ifndef HOSTWARP_EMU_DEVICE_DEVICE_H
#define HOSTWARP_EMU_DEVICE_DEVICE_H

#include "emu/device/settings.h"
#include "emu/device/status.h"

#include <stddef.h>
#include <sys/queue.h>

enum { EMU_LIMIT_COUNT = cudaLimitPersistingL2CacheSize + 1 };

#define EMU_CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* Embedded in whatever a context owns. A reset calls `destroy`, newest first, once all work has
 * ended and the resource has been disowned. */
struct emu_resource {
    LIST_ENTRY(emu_resource) link;
    void (*destroy)(struct emu_resource *resource);
};

struct emu_context {
    struct emu_device *device;
    bool active; /* from its first use to its reset */
    bool kept;   /* by a user that will never release it */
    uint64_t id;
    unsigned flags; /* cudaDeviceSchedule* and the like */
    /* Once a kernel has faulted, queued work is dropped. Calls fail with `reported_fault`, which
     * is set when a wait or query meets the fault, so that no result depends on timing. */
    enum status fault, reported_fault;
    size_t limits[EMU_LIMIT_COUNT]; /* by enum cudaLimit */
    enum cudaFuncCache cache_preference;
    uint32_t peers; /* a bit for each device to which access is enabled */
    struct emu_stream *legacy_stream;
    struct emu_stream *gate; /* if set, all later work comes after what is queued there */
    LIST_HEAD(, emu_stream) busy_streams; /* those with work queued */
    uint64_t submissions;
    LIST_HEAD(, emu_resource) resources;
    LIST_ENTRY(emu_context) link;
    /* Device printf, malloc and the like keep their state here. If `flush_output` is set, it is
     * called with the lock held after each wait and before each host function. */
    struct emu_services *services;
    void (*flush_output)(struct emu_context *context);
    unsigned queuing_bodies; /* of conditional nodes, whose order no stream shows */
};

/* How long a device has had work. The clock is read only once NVML has asked. */
struct emu_load {
    unsigned busy_streams;
    uint64_t asked_at; /* or 0 */
    uint64_t busy_since, busy_time;
};

struct emu_device {
    int ordinal;  /* as the program sees it */
    int physical; /* before CUDA_VISIBLE_DEVICES */
    struct emu_card card;
    uint64_t memory_total, memory_used;
    struct emu_load load;
    struct emu_context primary;
};

/* Reads the HOSTWARP_* settings on the first call. Fails if there is no device, and in a child
 * that was forked after that first call, as a GPU's driver does. */
enum status emu_init(void);
/* Whether emu_init has been called, with whatever result. */
bool emu_is_initialized(void);
/* Whether the user has chosen the card, and so wants PTX refused as that card would refuse it. */
bool emu_card_is_named(void);
/* Whether this is such a child. It has none of our threads, and must not free what they used. */
bool emu_forked(void);
int emu_device_count(void);
enum status emu_device_find(int ordinal, struct emu_device **device);
enum status emu_device_attribute(const struct emu_device *device, int attribute, int *value);
void emu_device_uuid(const struct emu_device *device, unsigned char uuid[16]);

/* Each activation gives a context the next id. */
extern _Atomic uint64_t emu_last_context_id;
/* Makes an inactive context ready for use. */
enum status emu_context_activate(struct emu_context *context);
/* Waits for its work, destroys all it owns and leaves it inactive. May unlock. */
void emu_context_reset(struct emu_context *context);
/* Walks the active contexts of all devices. Pass NULL for the first. */
struct emu_context *emu_context_next(struct emu_context *context);
enum status emu_context_set_flags(struct emu_context *context, unsigned flags);
/* As a program reads them back. */
unsigned emu_context_flags(const struct emu_context *context);
enum status emu_context_get_limit(const struct emu_context *context, enum cudaLimit limit,
                                  size_t *value);
enum status emu_context_set_limit(struct emu_context *context, enum cudaLimit limit, size_t value);

void emu_context_own(struct emu_context *context, struct emu_resource *resource,
                     void (*destroy)(struct emu_resource *resource));
/* Does nothing to a resource that is zeroed or already disowned. */
void emu_context_disown(struct emu_resource *resource);

#endif
