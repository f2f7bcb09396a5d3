/* What NVML says of a card's use: its memory, its processes, its load and its sensors. */
#include "include/usage.h"

#include "base/debug.h"
#include "nvml/nvml.h"

#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

/* A process that was not started with the preload may lack them. */
#pragma weak hostwarp_private_usage
#pragma weak hostwarp_private_load

static bool own_usage(const struct gpu *gpu, struct usage *usage)
{
    return hostwarp_private_usage && hostwarp_private_usage(gpu->index, usage);
}

/* ---- Memory ---- */

struct memory {
    unsigned long long total, free, used;
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

/* A process that uses the card gets the same answer as from cudaMemGetInfo. */
static uint64_t used_memory(const struct gpu *gpu)
{
    struct usage own;
    return own_usage(gpu, &own) ? gpu->memory - MIN(own.available, gpu->memory)
                                : gpu_used_memory(gpu);
}

static struct memory memory_of(const struct gpu *gpu)
{
    uint64_t used = used_memory(gpu);
    return (struct memory){gpu->memory, gpu->memory - used, used};
}

static struct memory_v2 memory_v2_of(const struct gpu *gpu, unsigned version)
{
    uint64_t used = used_memory(gpu);
    return (struct memory_v2){version, gpu->memory, 0, gpu->memory - used, used};
}

EXPORTED enum result nvmlDeviceGetMemoryInfo(const struct gpu *gpu, struct memory *memory)
{
    return GIVE(check_gpu(gpu, memory), memory, memory_of(gpu));
}

EXPORTED enum result nvmlDeviceGetMemoryInfo_v2(const struct gpu *gpu, struct memory_v2 *memory)
{
    const unsigned version = STRUCT_VERSION(2, sizeof *memory);
    return GIVE(check_gpu(gpu, memory)
                    ?: memory->version == version ? SUCCESS
                                                  : VERSION_MISMATCH,
                memory, memory_v2_of(gpu, version));
}

/* ---- Processes ---- */

struct process {
    unsigned id;
    unsigned long long memory;
};

struct process_v2 {
    struct process process;
    unsigned gpu_instance, compute_instance; /* all ones without MIG */
};

struct listing {
    void *items;
    unsigned room, count;
    bool is_v2;
};

static void add_process(struct listing *listing, struct process process)
{
    unsigned index = listing->count++;
    if (index < listing->room && listing->is_v2)
        ((struct process_v2 *)listing->items)[index] = (struct process_v2){process, ~0U, ~0U};
    else if (index < listing->room)
        ((struct process *)listing->items)[index] = process;
}

static void add_other(int process, uint64_t bytes, void *listing)
{
    if (process != getpid())
        add_process(listing, (struct process){(unsigned)process, bytes});
}

static enum result list_processes(const struct gpu *gpu, unsigned *count, void *items, bool is_v2)
{
    enum result result = check_gpu(gpu, count);
    if (result != SUCCESS)
        return result;
    struct listing listing = {.items = items, .room = items ? *count : 0, .is_v2 = is_v2};
    struct usage own;
    if (own_usage(gpu, &own) && own.has_context)
        add_process(&listing, (struct process){(unsigned)getpid(), own.allocated});
    gpus_visit_processes(add_other, &listing);
    *count = listing.count;
    return listing.count <= listing.room ? SUCCESS : INSUFFICIENT_SIZE;
}

EXPORTED enum result nvmlDeviceGetComputeRunningProcesses(const struct gpu *gpu, unsigned *count,
                                                          void *items)
{
    return list_processes(gpu, count, items, false);
}

EXPORTED enum result nvmlDeviceGetComputeRunningProcesses_v2(const struct gpu *gpu, unsigned *count,
                                                             void *items)
{
    return list_processes(gpu, count, items, true);
}
ALIAS(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2);

/* No process draws, and none goes through MPS. */
QUERY(nvmlDeviceGetGraphicsRunningProcesses, 0)
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlDeviceGetGraphicsRunningProcesses);
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses);
ALIAS(nvmlDeviceGetMPSComputeRunningProcesses, nvmlDeviceGetGraphicsRunningProcesses);
ALIAS(nvmlDeviceGetMPSComputeRunningProcesses_v2, nvmlDeviceGetGraphicsRunningProcesses);
ALIAS(nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses);

EXPORTED enum result nvmlSystemGetProcessName(unsigned process, char *name, unsigned size)
{
    enum result result = check(size ? name : NULL);
    if (result != SUCCESS)
        return result;
    char path[sizeof "/proc/4294967295/cmdline"];
    snprintf(path, sizeof path, "/proc/%u/cmdline", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return NOT_FOUND;
    name[fread(name, 1, size - 1, file)] = '\0';
    fclose(file);
    return SUCCESS;
}

/* ---- Load and sensors ---- */

struct utilization {
    unsigned gpu, memory;
};

/* Nothing tells work on memory from other work. */
static struct utilization utilization_of(const struct gpu *gpu)
{
    unsigned load = hostwarp_private_load ? hostwarp_private_load(gpu->index) : 0;
    return (struct utilization){load, load};
}

EXPORTED enum result nvmlDeviceGetUtilizationRates(const struct gpu *gpu, struct utilization *rates)
{
    return GIVE(check_gpu(gpu, rates), rates, utilization_of(gpu));
}

/* Every real card has these two, so a program that logs them is not ready for an error. */
static unsigned read_absent_sensor(void)
{
    static atomic_bool reported;
    if (!atomic_exchange(&reported, true))
        hw_message("an emulated card has no sensors, so NVML gives its temperature and power as 0");
    return 0;
}

QUERY(nvmlDeviceGetPowerUsage, read_absent_sensor())

EXPORTED enum result nvmlDeviceGetTemperature(const struct gpu *gpu, unsigned sensor,
                                              unsigned *degrees)
{
    return GIVE(check_gpu(gpu, sensor == 0 ? degrees : NULL), degrees, read_absent_sensor());
}

struct temperature {
    unsigned version, sensor, degrees;
};

EXPORTED enum result nvmlDeviceGetTemperatureV(const struct gpu *gpu, struct temperature *reading)
{
    return check_gpu(gpu, reading)
               ?: reading->version != STRUCT_VERSION(1, sizeof *reading)
                  ? VERSION_MISMATCH
                  : nvmlDeviceGetTemperature(gpu, reading->sensor, &reading->degrees);
}
