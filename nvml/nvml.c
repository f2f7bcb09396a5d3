/* libnvidia-ml.so.1: the part of NVML with which programs look for a GPU. */
#include "nvml/gpus.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
/* Another name, for a version of the function whose parameters are the same. */
#define ALIAS(name, function) EXPORTED __typeof__(function) name __attribute__((alias(#function)))

enum result {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    FUNCTION_NOT_FOUND = 13,
    VERSION_MISMATCH = 25,
};

struct memory {
    unsigned long long total, free, used;
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct pci_info {
    char short_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

static struct gpus gpus; /* constant once read */
static bool readable;
static atomic_uint users;

static void read_gpus(void)
{
    readable = gpus_read(&gpus);
}

EXPORTED enum result nvmlInit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_gpus);
    users += readable;
    return readable ? SUCCESS : DRIVER_NOT_LOADED;
}
ALIAS(nvmlInit_v2, nvmlInit);

/* The flags let it succeed without a GPU. */
EXPORTED enum result nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit();
}

EXPORTED enum result nvmlShutdown(void)
{
    unsigned count = users;
    while (count && !atomic_compare_exchange_weak(&users, &count, count - 1))
        ;
    return count ? SUCCESS : UNINITIALIZED;
}

EXPORTED const char *nvmlErrorString(enum result result)
{
    static const char *const texts[] = {
        [SUCCESS] = "Success",
        [UNINITIALIZED] = "Uninitialized",
        [INVALID_ARGUMENT] = "Invalid Argument",
        [NOT_SUPPORTED] = "Not Supported",
        [NOT_FOUND] = "Not Found",
        [INSUFFICIENT_SIZE] = "Insufficient Size",
        [DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [FUNCTION_NOT_FOUND] = "Function Not Found",
        [VERSION_MISMATCH] = "Argument Version Mismatch",
    };
    return result <= VERSION_MISMATCH && texts[result] ? texts[result] : "Unknown Error";
}

static enum result check(const void *out)
{
    return !users ? UNINITIALIZED : !out ? INVALID_ARGUMENT : SUCCESS;
}

static enum result check_gpu(const struct gpu *gpu, const void *out)
{
    size_t offset = (uintptr_t)gpu - (uintptr_t)gpus.items;
    bool is_gpu = offset % sizeof *gpu == 0 && offset / sizeof *gpu < gpus.count;
    return check(is_gpu ? out : NULL);
}

/* These evaluate `value` only if the checks pass. */
#define GIVE(checks, out, value) ((checks) ?: (*(out) = (value), SUCCESS))
#define GIVE_TEXT(checks, out, size, value) \
    ((checks) ?: snprintf(out, size, "%s", value) < (long)(size) ? SUCCESS : INSUFFICIENT_SIZE)

EXPORTED enum result nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    return GIVE_TEXT(check(version), version, size, GPUS_DRIVER_VERSION);
}

EXPORTED enum result nvmlSystemGetNVMLVersion(char *version, unsigned size)
{
    return GIVE_TEXT(check(version), version, size, "13." GPUS_DRIVER_VERSION);
}

EXPORTED enum result nvmlSystemGetCudaDriverVersion(int *version)
{
    return GIVE(check(version), version, GPUS_CUDA_VERSION);
}
ALIAS(nvmlSystemGetCudaDriverVersion_v2, nvmlSystemGetCudaDriverVersion);

EXPORTED enum result nvmlDeviceGetCount(unsigned *count)
{
    return GIVE(check(count), count, gpus.count);
}
ALIAS(nvmlDeviceGetCount_v2, nvmlDeviceGetCount);

EXPORTED enum result nvmlDeviceGetHandleByIndex(unsigned index, const struct gpu **gpu)
{
    return GIVE(check(index < gpus.count ? (const void *)gpu : NULL), gpu, &gpus.items[index]);
}
ALIAS(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex);

EXPORTED enum result nvmlDeviceGetHandleByUUID(const char *id, const struct gpu **gpu)
{
    enum result result = GIVE(check(id ? (const void *)gpu : NULL), gpu, gpus_find(&gpus, id));
    return result == SUCCESS && !*gpu ? NOT_FOUND : result;
}
ALIAS(nvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByUUID);
ALIAS(nvmlDeviceGetHandleByPciBusId_v2, nvmlDeviceGetHandleByUUID);

EXPORTED enum result nvmlDeviceGetIndex(const struct gpu *gpu, unsigned *index)
{
    return GIVE(check_gpu(gpu, index), index, gpu->index);
}
ALIAS(nvmlDeviceGetMinorNumber, nvmlDeviceGetIndex);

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

/* The default mode, in which any process may use the card. */
EXPORTED enum result nvmlDeviceGetComputeMode(const struct gpu *gpu, int *mode)
{
    return GIVE(check_gpu(gpu, mode), mode, 0);
}

static struct memory memory_of(const struct gpu *gpu)
{
    uint64_t used = gpu_used_memory(gpu);
    return (struct memory){gpu->memory, gpu->memory - used, used};
}

static struct memory_v2 memory_v2_of(const struct gpu *gpu, unsigned version)
{
    uint64_t used = gpu_used_memory(gpu);
    return (struct memory_v2){version, gpu->memory, 0, gpu->memory - used, used};
}

EXPORTED enum result nvmlDeviceGetMemoryInfo(const struct gpu *gpu, struct memory *memory)
{
    return GIVE(check_gpu(gpu, memory), memory, memory_of(gpu));
}

EXPORTED enum result nvmlDeviceGetMemoryInfo_v2(const struct gpu *gpu, struct memory_v2 *memory)
{
    const unsigned version = 2U << 24 | sizeof *memory;
    return GIVE(check_gpu(gpu, memory)
                    ?: memory->version == version ? SUCCESS
                                                  : VERSION_MISMATCH,
                memory, memory_v2_of(gpu, version));
}

EXPORTED enum result nvmlDeviceGetPciInfo_v3(const struct gpu *gpu, struct pci_info *pci)
{
    enum result result = GIVE(check_gpu(gpu, pci), pci, ((struct pci_info){.bus = gpu->bus}));
    if (result == SUCCESS) {
        memcpy(pci->bus_id, gpu->bus_id, sizeof pci->bus_id);
        memcpy(pci->short_bus_id, gpu->bus_id + 4, sizeof pci->short_bus_id);
    }
    return result;
}

/* What real cards may lack too, so that callers are ready for this answer. */
static enum result not_supported(const struct gpu *gpu)
{
    return check_gpu(gpu, gpu) ?: NOT_SUPPORTED;
}
ALIAS(nvmlDeviceGetArchitecture, not_supported);
ALIAS(nvmlDeviceGetBrand, not_supported);
ALIAS(nvmlDeviceGetClockInfo, not_supported);
ALIAS(nvmlDeviceGetComputeRunningProcesses, not_supported);
ALIAS(nvmlDeviceGetComputeRunningProcesses_v2, not_supported);
ALIAS(nvmlDeviceGetComputeRunningProcesses_v3, not_supported);
ALIAS(nvmlDeviceGetCpuAffinity, not_supported);
ALIAS(nvmlDeviceGetDecoderUtilization, not_supported);
ALIAS(nvmlDeviceGetEccMode, not_supported);
ALIAS(nvmlDeviceGetEncoderUtilization, not_supported);
ALIAS(nvmlDeviceGetEnforcedPowerLimit, not_supported);
ALIAS(nvmlDeviceGetFanSpeed, not_supported);
ALIAS(nvmlDeviceGetGraphicsRunningProcesses, not_supported);
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v2, not_supported);
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v3, not_supported);
ALIAS(nvmlDeviceGetMaxClockInfo, not_supported);
ALIAS(nvmlDeviceGetMigMode, not_supported);
ALIAS(nvmlDeviceGetNvLinkState, not_supported);
ALIAS(nvmlDeviceGetP2PStatus, not_supported);
ALIAS(nvmlDeviceGetPerformanceState, not_supported);
ALIAS(nvmlDeviceGetPersistenceMode, not_supported);
ALIAS(nvmlDeviceGetPowerManagementLimit, not_supported);
ALIAS(nvmlDeviceGetPowerUsage, not_supported);
ALIAS(nvmlDeviceGetSerial, not_supported);
ALIAS(nvmlDeviceGetTemperature, not_supported);
ALIAS(nvmlDeviceGetTotalEnergyConsumption, not_supported);
ALIAS(nvmlDeviceGetUtilizationRates, not_supported);
