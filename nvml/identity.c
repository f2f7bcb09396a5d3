/* What NVML says of the card that we pose as. None of it changes. */
#include "nvml/nvml.h"

enum { TURING = 6, AMPERE, ADA, HOPPER, BLACKWELL };
enum { CLOCK_GRAPHICS, CLOCK_SM, CLOCK_MEMORY, CLOCK_VIDEO };

static unsigned architecture_of(unsigned capability)
{
    return capability >= 100  ? BLACKWELL
           : capability >= 90 ? HOPPER
           : capability == 89 ? ADA
           : capability >= 80 ? AMPERE
                              : TURING;
}

QUERY(nvmlDeviceGetIndex, gpu->index)
QUERY(nvmlDeviceGetMinorNumber, gpu->index)
QUERY(nvmlDeviceGetArchitecture, architecture_of(gpu->capability))
QUERY(nvmlDeviceGetMemoryBusWidth, gpu->memory_bus_bits)
/* Any process may use the card, which is whole, alone on its board and not virtual. */
QUERY(nvmlDeviceGetComputeMode, 0)
QUERY(nvmlDeviceIsMigDeviceHandle, false)
QUERY(nvmlDeviceGetMaxMigDeviceCount, 0)
QUERY(nvmlDeviceGetMultiGpuBoard, false)
QUERY(nvmlDeviceGetVirtualizationMode, 0)

EXPORTED enum result nvmlDeviceGetName(const struct gpu *gpu, char *name, unsigned size)
{
    return GIVE_TEXT(check_gpu(gpu, name), name, size, gpu->name);
}

EXPORTED enum result nvmlDeviceGetUUID(const struct gpu *gpu, char *uuid, unsigned size)
{
    return GIVE_TEXT(check_gpu(gpu, uuid), uuid, size, gpu->uuid);
}

EXPORTED enum result nvmlDeviceGetCudaComputeCapability(const struct gpu *gpu, int *major,
                                                        int *minor)
{
    return GIVE(check_gpu(gpu, major), major, (int)gpu->capability / 10)
               ?: GIVE(check(minor), minor, (int)gpu->capability % 10);
}

/* The clocks are always at the rates that cudaDeviceGetAttribute gives. */
EXPORTED enum result nvmlDeviceGetClockInfo(const struct gpu *gpu, unsigned clock, unsigned *rate)
{
    return GIVE(check_gpu(gpu, clock <= CLOCK_VIDEO ? rate : NULL)
                    ?: clock == CLOCK_VIDEO ? NOT_SUPPORTED
                                            : SUCCESS,
                rate, clock == CLOCK_MEMORY ? gpu->memory_clock : gpu->clock);
}
ALIAS(nvmlDeviceGetMaxClockInfo, nvmlDeviceGetClockInfo);

struct field {
    unsigned id, scope;
    long long timestamp, latency;
    unsigned type;
    enum result result;
    unsigned long long value;
};

/* Each field has a result of its own. They are counters of hardware and of NVLink. */
EXPORTED enum result nvmlDeviceGetFieldValues(const struct gpu *gpu, int count,
                                              struct field *fields)
{
    enum result result = check_gpu(gpu, count >= 0 ? fields : NULL);
    for (int i = 0; result == SUCCESS && i < count; i++)
        fields[i] =
            (struct field){.id = fields[i].id, .scope = fields[i].scope, .result = NOT_SUPPORTED};
    return result;
}
