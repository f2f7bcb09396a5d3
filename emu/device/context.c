/* A context's life, what it owns, and its limits. */
#include "emu/device/lock.h"
#include "emu/services/services.h"
#include "emu/stream/stream.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_STACK = 512 << 10, MAX_SYNC_DEPTH = 24, MAX_FETCH_GRANULARITY = 128 };

static LIST_HEAD(, emu_context) active_contexts;

static const size_t default_limits[EMU_LIMIT_COUNT] = {
    [cudaLimitStackSize] = 1024,           [cudaLimitMallocHeapSize] = 8 << 20,
    [cudaLimitDevRuntimeSyncDepth] = 2,    [cudaLimitDevRuntimePendingLaunchCount] = 2048,
    [cudaLimitMaxL2FetchGranularity] = 64,
};

static bool is_primary(const struct emu_context *context)
{
    return context == &context->device->primary;
}

enum status emu_context_activate(struct emu_context *context)
{
    TRY(emu_stream_create(context, true, 0, &context->legacy_stream));
    const int *card = context->device->card.attributes;
    memcpy(context->limits, default_limits, sizeof default_limits);
    /* An H100 has 64 KiB of the one for each multiprocessor, and 30% of the most of the other. */
    context->limits[cudaLimitPrintfFifoSize] = (size_t)card[cudaDevAttrMultiProcessorCount] << 16;
    context->limits[cudaLimitPersistingL2CacheSize] =
        (size_t)card[cudaDevAttrMaxPersistingL2CacheSize] * 3 / 10;
    context->active = true;
    context->id = ++emu_last_context_id;
    LIST_INSERT_HEAD(&active_contexts, context, link);
    return ST_OK;
}

void emu_context_reset(struct emu_context *context)
{
    EMU_ASSERT_LOCKED();
    /* Other threads may queue more while this one waits, or reset the context themselves. */
    while (context->active && emu_context_synchronize(context) != ST_NOT_PERMITTED &&
           !LIST_EMPTY(&context->busy_streams))
        ;
    if (!context->active || !LIST_EMPTY(&context->busy_streams))
        return;
    for (struct emu_resource *resource; (resource = LIST_FIRST(&context->resources));) {
        emu_context_disown(resource);
        resource->destroy(resource);
    }
    LIST_REMOVE(context, link);
    *context = (struct emu_context){.device = context->device};
    struct emu_context *other = NULL;
    while (is_primary(context) && (other = emu_context_next(other)))
        other->peers &= ~(1U << context->device->ordinal);
}

_Atomic uint64_t emu_last_context_id;

struct emu_context *emu_context_next(struct emu_context *context)
{
    return context ? LIST_NEXT(context, link) : LIST_FIRST(&active_contexts);
}

enum status emu_context_set_flags(struct emu_context *context, unsigned flags)
{
    unsigned schedule = flags & cudaDeviceScheduleMask;
    if (flags & ~(unsigned)cudaDeviceMask || schedule & (schedule - 1))
        return refuse(ST_INVALID_VALUE, "%#x are no flags of a context", flags);
    context->flags = is_primary(context) ? flags & ~(unsigned)cudaDeviceMapHost : flags;
    return ST_OK;
}

unsigned emu_context_flags(const struct emu_context *context)
{
    return context->flags | (is_primary(context) && context->active ? cudaDeviceMapHost : 0);
}

static enum status check_limit(const struct emu_context *context, enum cudaLimit limit)
{
    if ((unsigned)limit >= EMU_LIMIT_COUNT)
        return refuse(ST_INVALID_VALUE, "there is no limit %d", limit);
    if (limit == cudaLimitDevRuntimeSyncDepth && context->device->card.capability >= 90)
        return refuse(ST_UNSUPPORTED_LIMIT, "this card's kernels cannot wait for their children");
    return ST_OK;
}

enum status emu_context_get_limit(const struct emu_context *context, enum cudaLimit limit,
                                  size_t *value)
{
    TRY(check_limit(context, limit));
    *value = context->limits[limit];
    return ST_OK;
}

static size_t largest_value(const struct emu_device *device, enum cudaLimit limit)
{
    switch (limit) {
    case cudaLimitStackSize:
        return MAX_STACK;
    case cudaLimitDevRuntimeSyncDepth:
        return MAX_SYNC_DEPTH;
    case cudaLimitMaxL2FetchGranularity:
        return MAX_FETCH_GRANULARITY;
    case cudaLimitPersistingL2CacheSize:
        return (size_t)device->card.attributes[cudaDevAttrMaxPersistingL2CacheSize];
    default:
        return SIZE_MAX;
    }
}

/* An H200 raises a limit to at least `least`, and to a multiple of `step`. */
static size_t granted_value(enum cudaLimit limit, size_t value)
{
    static const struct {
        size_t least, step;
    } rules[EMU_LIMIT_COUNT] = {
        [cudaLimitStackSize] = {0, 16},
        [cudaLimitPrintfFifoSize] = {512 << 10, 256},
        [cudaLimitMallocHeapSize] = {4 << 20, 64 << 10},
        [cudaLimitDevRuntimePendingLaunchCount] = {32, 1},
    };
    size_t step = rules[limit].step ?: 1;
    return roundup(MIN(MAX(value, rules[limit].least), SIZE_MAX / 2), step);
}

enum status emu_context_set_limit(struct emu_context *context, enum cudaLimit limit, size_t value)
{
    TRY(check_limit(context, limit));
    size_t largest = largest_value(context->device, limit);
    if (value > largest)
        return refuse(ST_INVALID_VALUE, "%zu is too much for limit %d", value, limit);
    if (emu_services_have_fixed(context, limit))
        return refuse(ST_INVALID_VALUE, "a kernel already uses the buffer of limit %d", limit);
    context->limits[limit] = granted_value(limit, value);
    return ST_OK;
}

void emu_context_own(struct emu_context *context, struct emu_resource *resource,
                     void (*destroy)(struct emu_resource *resource))
{
    resource->destroy = destroy;
    LIST_INSERT_HEAD(&context->resources, resource, link);
}

void emu_context_disown(struct emu_resource *resource)
{
    if (!resource->link.le_prev)
        return;
    LIST_REMOVE(resource, link);
    resource->link.le_prev = NULL;
}
