/* Which records the program wants, and its settings for them. */
#include "libs/cupti/cupti.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define BIT(kind) (UINT64_C(1) << (kind))

/* No time goes to CUPTI's own work on the device, so there are no records of overhead. NVTX gives
 * records only once it has been injected, and that fails with a message of its own. */
static const uint64_t supported =
    BIT(KIND_COPY) | BIT(KIND_FILL) | BIT(KIND_KERNEL) | BIT(KIND_DRIVER) | BIT(KIND_RUNTIME) |
    BIT(KIND_CONCURRENT_KERNEL) | BIT(KIND_PEER_COPY) | BIT(KIND_EVENT) | BIT(KIND_WAIT) |
    BIT(KIND_EXTERNAL) | BIT(KIND_OVERHEAD) | BIT(KIND_NAME) | BIT(KIND_MARKER) |
    BIT(KIND_MARKER_DATA);

static atomic_bool enabled[KIND_LIMIT], recorded_calls[DOMAIN_RUNTIME + 1][ID_LIMIT];
static uint64_t (*_Atomic programs_clock)(void);
static atomic_bool has_system_thread_ids;
atomic_bool activity_times_queuing, activity_times_events;

bool activity_is_enabled(enum kind kind)
{
    return enabled[kind];
}

bool activity_records_call(enum domain domain, uint32_t id)
{
    return recorded_calls[domain][id];
}

static void switch_kind(enum kind kind, bool on)
{
    enabled[kind] = on;
    for (size_t id = 0; (kind == KIND_DRIVER || kind == KIND_RUNTIME) && id < ID_LIMIT; id++)
        recorded_calls[kind == KIND_DRIVER ? DOMAIN_DRIVER : DOMAIN_RUNTIME][id] = on;
}

EXPORTED enum result cuptiActivityEnable(enum kind kind)
{
    static atomic_bool reported[KIND_LIMIT];
    if (!kind || kind >= KIND_LIMIT)
        return fail(CUPTI_NOT_COMPATIBLE);
    if (!(supported & BIT(kind)))
        return lack(&reported[kind], "kind of activity", kind);
    enum result result = calls_listen();
    switch_kind(kind, result == CUPTI_SUCCESS);
    return result;
}

EXPORTED enum result cuptiActivityDisable(enum kind kind)
{
    if (!kind || kind >= KIND_LIMIT)
        return fail(CUPTI_INVALID_KIND);
    switch_kind(kind, false);
    return CUPTI_SUCCESS;
}

static enum result switch_call(enum domain domain, uint32_t id, bool on)
{
    REQUIRE(id && id < ID_LIMIT);
    recorded_calls[domain][id] = on;
    return on ? calls_listen() : CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityEnableDriverApi(uint32_t id, uint8_t on)
{
    return switch_call(DOMAIN_DRIVER, id, on);
}

EXPORTED enum result cuptiActivityEnableRuntimeApi(uint32_t id, uint8_t on)
{
    return switch_call(DOMAIN_RUNTIME, id, on);
}

EXPORTED enum result cuptiFinalize(void)
{
    for (enum kind kind = 0; kind < KIND_LIMIT; kind++)
        switch_kind(kind, false);
    subscriber_remove();
    buffers_close();
    return CUPTI_SUCCESS;
}

/* ---- Times and threads ---- */

uint64_t activity_now(void)
{
    uint64_t (*read_clock)(void) = programs_clock;
    if (read_clock)
        return read_clock();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

EXPORTED enum result cuptiGetTimestamp(uint64_t *time)
{
    REQUIRE(time);
    *time = activity_now();
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityRegisterTimestampCallback(uint64_t (*read_clock)(void))
{
    REQUIRE(read_clock);
    programs_clock = read_clock;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityEnableLatencyTimestamps(uint8_t on)
{
    activity_times_queuing = on;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t on)
{
    activity_times_events = on;
    return CUPTI_SUCCESS;
}

uint32_t activity_thread_id(void)
{
    static _Thread_local uint32_t system_id;
    if (!has_system_thread_ids)
        return (uint32_t)pthread_self();
    return system_id ?: (system_id = (uint32_t)gettid());
}

EXPORTED enum result cuptiSetThreadIdType(unsigned type)
{
    if (type > 1)
        return fail(CUPTI_NOT_SUPPORTED);
    has_system_thread_ids = type;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiGetThreadIdType(unsigned *type)
{
    REQUIRE(type);
    *type = has_system_thread_ids;
    return CUPTI_SUCCESS;
}

/* ---- Attributes. They tune buffers on the device, which we do not need, and can be read back.
 * ---- */

static struct attribute {
    size_t size, value;
} attributes[] = {
    {sizeof(size_t), 3200000}, {sizeof(size_t), 8 << 20},  {sizeof(size_t), 250},
    {sizeof(size_t), 25000},   {sizeof(size_t), 250},      {sizeof(uint8_t), 0},
    {sizeof(size_t), 3},       {sizeof(size_t), 3},        {sizeof(uint8_t), 1},
    {sizeof(uint8_t), 1},      {sizeof(size_t), 16 << 20},
};

static enum result check_attribute(unsigned attribute, const size_t *size, const void *value)
{
    static atomic_bool reported;
    REQUIRE(size && value);
    if (attribute >= COUNT_OF(attributes))
        return lack(&reported, "attribute", attribute);
    return *size < attributes[attribute].size ? fail(CUPTI_PARAMETER_SIZE_NOT_SUFFICIENT)
                                              : CUPTI_SUCCESS;
}

EXPORTED enum result cuptiActivitySetAttribute(unsigned attribute, const size_t *size,
                                               const void *value)
{
    enum result result = check_attribute(attribute, size, value);
    if (result == CUPTI_SUCCESS)
        memcpy(&attributes[attribute].value, value, attributes[attribute].size);
    return result;
}

EXPORTED enum result cuptiActivityGetAttribute(unsigned attribute, size_t *size, void *value)
{
    enum result result = check_attribute(attribute, size, value);
    if (result == CUPTI_SUCCESS)
        memcpy(value, &attributes[attribute].value, *size = attributes[attribute].size);
    return result;
}
