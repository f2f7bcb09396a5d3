/* Compares emu/device/occupancy.c with the toolkit's calculator on every card, and then prints two
 * cases from the textbooks. */
#include "emu/device/occupancy.h"

#include <cuda_occupancy.h>
#include <stdio.h>

static int toolkits_blocks(const struct emu_card *card, int threads, int registers, size_t shared)
{
    const int *has = card->attributes;
    cudaOccDeviceProp device = {
        .computeMajor = has[cudaDevAttrComputeCapabilityMajor],
        .computeMinor = has[cudaDevAttrComputeCapabilityMinor],
        .maxThreadsPerBlock = has[cudaDevAttrMaxThreadsPerBlock],
        .maxThreadsPerMultiprocessor = has[cudaDevAttrMaxThreadsPerMultiProcessor],
        .regsPerBlock = has[cudaDevAttrMaxRegistersPerBlock],
        .regsPerMultiprocessor = has[cudaDevAttrMaxRegistersPerMultiprocessor],
        .warpSize = has[cudaDevAttrWarpSize],
        .sharedMemPerBlock = has[cudaDevAttrMaxSharedMemoryPerBlock],
        .sharedMemPerMultiprocessor = has[cudaDevAttrMaxSharedMemoryPerMultiprocessor],
        .numSms = has[cudaDevAttrMultiProcessorCount],
        .sharedMemPerBlockOptin = has[cudaDevAttrMaxSharedMemoryPerBlockOptin],
        .reservedSharedMemPerBlock = has[cudaDevAttrReservedSharedMemoryPerBlock]};
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                    .numRegs = registers,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin,
                                    .numBlockBarriers = 1};
    cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared))
        return -1;
    return result.activeBlocksPerMultiprocessor;
}

static long compare(const struct emu_card *card)
{
    long count = 0;
    int most_shared = card->attributes[cudaDevAttrMaxSharedMemoryPerBlockOptin];
    for (int threads = 1; threads <= 1024; threads += 31) {
        for (int registers = 1; registers <= 255; registers++) {
            for (int shared = 0; shared <= most_shared; shared += 1 + shared / 2, count++) {
                int ours = (int)emu_occupancy(card, threads, registers, shared).blocks;
                int theirs = toolkits_blocks(card, threads, registers, shared);
                if (ours == theirs)
                    continue;
                printf("%s, %d threads, %d registers, %d bytes: %d blocks, not %d\n", card->id,
                       threads, registers, shared, ours, theirs);
                return 0;
            }
        }
    }
    return count;
}

int main(void)
{
    struct emu_card card;
    for (unsigned i = 0; emu_card_at(i, &card); i++)
        printf("%s %s\n", card.id, compare(&card) > 100000 ? "agrees" : "differs");
    emu_card_named("h100", &card);
    printf("%g\n", emu_occupancy(&card, 256, 64, 0).fraction);
    card.attributes[cudaDevAttrMaxSharedMemoryPerMultiprocessor] = 96 << 10;
    card.attributes[cudaDevAttrReservedSharedMemoryPerBlock] = 0;
    printf("%u\n", emu_occupancy(&card, 256, 32, 32 << 10).blocks);
    return 0;
}
