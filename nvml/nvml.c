/* Starts NVML, and finds the cards. */
#include "nvml/nvml.h"

#include <pthread.h>
#include <stdatomic.h>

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

bool is_initialized(void)
{
    return users > 0;
}

bool is_gpu(const struct gpu *gpu)
{
    size_t offset = (uintptr_t)gpu - (uintptr_t)gpus.items;
    return offset % sizeof *gpu == 0 && offset / sizeof *gpu < gpus.count;
}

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
