#include "emu/memory/advice.h"

#include "emu/memory/memory.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, HOST_BIT = EMU_MAX_DEVICES };

/* Holds from the previous run's end, or the allocation's start, to `end`. */
struct run {
    uintptr_t end;
    uint64_t accessed_by; /* a bit for each device, and HOST_BIT */
    struct cudaMemLocation preferred, prefetched;
    bool read_mostly;
};

struct emu_advice {
    size_t count;
    struct run runs[];
};

struct span {
    struct run *first, *last;
};

enum status emu_advice_check(const void *address, size_t size)
{
    const struct emu_allocation *allocation = emu_memory_find(address);
    if (!size || !allocation || allocation->kind != EMU_MEMORY_MANAGED ||
        !emu_memory_holds(allocation, address, size))
        return refuse(ST_INVALID_VALUE, "%zu bytes at %p are not managed memory", size, address);
    return ST_OK;
}

/* Makes a run end at `address`, and returns it. There is room for one more. */
static struct run *split(struct emu_advice *advice, uintptr_t address)
{
    struct run *run = advice->runs;
    while (run->end < address)
        run++;
    if (run->end > address) {
        memmove(run + 1, run, (size_t)(advice->runs + advice->count++ - run) * sizeof *run);
        run->end = address;
    }
    return run;
}

/* The runs that make up the pages of a range. */
static enum status isolate(const void *address, size_t size, struct span *span)
{
    TRY(emu_advice_check(address, size));
    struct emu_allocation *allocation = emu_memory_find(address);
    size_t count = allocation->advice ? allocation->advice->count : 1;
    struct emu_advice *advice =
        realloc(allocation->advice, sizeof *advice + (count + 2) * sizeof(struct run));
    if (!advice)
        return ST_NO_MEMORY;
    if (!allocation->advice) {
        advice->count = 1;
        advice->runs[0] = (struct run){.end = UINTPTR_MAX};
    }
    allocation->advice = advice;
    span->first = split(advice, (uintptr_t)address & -(uintptr_t)PAGE) + 1;
    span->last = split(advice, ((uintptr_t)address + size + PAGE - 1) & -(uintptr_t)PAGE);
    return ST_OK;
}

/* Also gives it the form in which a query reports it. */
static enum status check_location(struct cudaMemLocation *location)
{
    struct emu_device *device = NULL;
    switch (location->type) {
    case cudaMemLocationTypeDevice:
        return emu_device_find(location->id, &device);
    case cudaMemLocationTypeHost:
        location->id = cudaCpuDeviceId;
        return ST_OK;
    case cudaMemLocationTypeHostNumaCurrent:
        *location = (struct cudaMemLocation){cudaMemLocationTypeHostNuma, 0};
        return ST_OK;
    case cudaMemLocationTypeHostNuma:
        return location->id == 0 ? ST_OK : refuse(ST_INVALID_VALUE, "the host has one NUMA node");
    default:
        return refuse(ST_INVALID_VALUE, "%d is no kind of location", location->type);
    }
}

enum status emu_advise(const void *address, size_t size, enum cudaMemoryAdvise advice,
                       struct cudaMemLocation location)
{
    if (advice < cudaMemAdviseSetReadMostly || advice > cudaMemAdviseUnsetAccessedBy)
        return refuse(ST_INVALID_VALUE, "there is no advice %d", advice);
    uint64_t bit = 0;
    if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy) {
        TRY(check_location(&location));
        bit = 1UL << (location.type == cudaMemLocationTypeDevice ? location.id : HOST_BIT);
    }
    struct span span;
    TRY(isolate(address, size, &span));
    for (struct run *run = span.first; run <= span.last; run++) {
        if (advice <= cudaMemAdviseUnsetReadMostly)
            run->read_mostly = advice == cudaMemAdviseSetReadMostly;
        else if (advice <= cudaMemAdviseUnsetPreferredLocation)
            run->preferred = bit ? location : (struct cudaMemLocation){0};
        else if (advice == cudaMemAdviseSetAccessedBy)
            run->accessed_by |= bit;
        else
            run->accessed_by &= ~bit;
    }
    return ST_OK;
}

enum status emu_prefetch(const void *address, size_t size, struct cudaMemLocation location)
{
    TRY(check_location(&location));
    struct span span;
    TRY(isolate(address, size, &span));
    for (struct run *run = span.first; run <= span.last; run++)
        run->prefetched = location;
    return ST_OK;
}

static void agree(struct cudaMemLocation *common, struct cudaMemLocation other)
{
    if (common->type != other.type || common->id != other.id)
        *common = (struct cudaMemLocation){0};
}

static struct run common_to(struct span span)
{
    struct run common = *span.first;
    for (const struct run *run = span.first; run <= span.last; run++) {
        common.read_mostly &= run->read_mostly;
        common.accessed_by &= run->accessed_by;
        agree(&common.preferred, run->preferred);
        agree(&common.prefetched, run->prefetched);
    }
    return common;
}

static int id_of(struct cudaMemLocation location)
{
    return location.type ? location.id : cudaInvalidDeviceId;
}

static int device_of(struct cudaMemLocation location)
{
    return location.type > cudaMemLocationTypeDevice ? cudaCpuDeviceId : id_of(location);
}

static void list_devices(uint64_t bits, int *data, size_t count)
{
    for (size_t i = 0; i < count; i++, bits &= bits - 1) {
        int bit = bits ? __builtin_ctzl(bits) : cudaInvalidDeviceId;
        data[i] = bit == HOST_BIT ? cudaCpuDeviceId : bit;
    }
}

enum status emu_advice_query(const void *address, size_t size, enum cudaMemRangeAttribute attribute,
                             int *data, size_t data_size)
{
    REQUIRE(data);
    bool is_list = attribute == cudaMemRangeAttributeAccessedBy;
    if (is_list ? !data_size || data_size % sizeof *data : data_size != sizeof *data)
        return refuse(ST_INVALID_VALUE, "attribute %d is not %zu bytes", attribute, data_size);
    struct span span;
    TRY(isolate(address, size, &span));
    struct run common = common_to(span);
    const int values[] = {
        [cudaMemRangeAttributeReadMostly] = common.read_mostly,
        [cudaMemRangeAttributePreferredLocation] = device_of(common.preferred),
        [cudaMemRangeAttributeLastPrefetchLocation] = device_of(common.prefetched),
        [cudaMemRangeAttributePreferredLocationType] = (int)common.preferred.type,
        [cudaMemRangeAttributePreferredLocationId] = id_of(common.preferred),
        [cudaMemRangeAttributeLastPrefetchLocationType] = (int)common.prefetched.type,
        [cudaMemRangeAttributeLastPrefetchLocationId] = id_of(common.prefetched),
    };
    if (!attribute || (unsigned)attribute >= COUNT_OF(values))
        return refuse(ST_INVALID_VALUE, "there is no attribute %d", attribute);
    if (is_list)
        list_devices(common.accessed_by, data, data_size / sizeof *data);
    else
        *data = values[attribute];
    return ST_OK;
}
