#include "emu/device/occupancy.h"

#include <sys/param.h>

enum {
    WARP_THREADS = 32,
    /* A warp takes registers in such steps, all from one quarter of the register file. */
    REGISTER_STEP = 256,
    PARTITIONS = 4,
};

static uint32_t round_up(uint32_t x, uint32_t step)
{
    return (x + step - 1) / step * step;
}

static uint32_t attribute(const struct emu_card *card, enum cudaDeviceAttr which)
{
    return (uint32_t)card->attributes[which];
}

static uint32_t allowed_by_registers(const struct emu_card *card, uint32_t warps,
                                     uint32_t registers)
{
    if (!registers)
        return UINT32_MAX;
    uint32_t partition = attribute(card, cudaDevAttrMaxRegistersPerMultiprocessor) / PARTITIONS;
    return partition / round_up(registers * WARP_THREADS, REGISTER_STEP) * PARTITIONS / warps;
}

uint32_t emu_fitting_threads(const struct emu_card *card, uint32_t registers)
{
    uint32_t most = attribute(card, cudaDevAttrMaxThreadsPerBlock) / WARP_THREADS;
    return MIN(allowed_by_registers(card, 1, registers), most) * WARP_THREADS;
}

uint32_t emu_shared_step(const struct emu_card *card)
{
    return card->capability >= 80 ? 128 : 256;
}

static uint32_t shared_taken(const struct emu_card *card, uint32_t shared)
{
    return round_up(shared + attribute(card, cudaDevAttrReservedSharedMemoryPerBlock),
                    emu_shared_step(card));
}

static uint32_t allowed_by_shared(const struct emu_card *card, uint32_t shared)
{
    uint32_t taken = shared_taken(card, shared);
    return taken ? attribute(card, cudaDevAttrMaxSharedMemoryPerMultiprocessor) / taken
                 : UINT32_MAX;
}

/* A multiprocessor takes the least of its sizes that meets the wish and holds one block. */
uint32_t emu_carveout_blocks(const struct emu_card *card, uint32_t percent, uint32_t shared)
{
    static const uint32_t kibibytes[] = {8, 16, 32, 64, 100, 132, 164, 196};
    uint32_t size = attribute(card, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    uint32_t taken = shared_taken(card, shared), wanted = MAX(size * percent / 100, taken);
    if (card->capability == 75)
        wanted = MAX(wanted, 32U << 10);
    for (size_t i = 0; i < sizeof kibibytes / sizeof *kibibytes; i++)
        if (kibibytes[i] << 10 >= wanted)
            size = MIN(size, kibibytes[i] << 10);
    return taken ? size / taken : UINT32_MAX;
}

struct emu_occupancy emu_occupancy(const struct emu_card *card, uint32_t threads,
                                   uint32_t registers, uint32_t shared)
{
    uint32_t warps = round_up(threads, WARP_THREADS) / WARP_THREADS;
    uint32_t most_warps = attribute(card, cudaDevAttrMaxThreadsPerMultiProcessor) / WARP_THREADS;
    struct emu_occupancy result = {
        .blocks = UINT32_MAX,
        .allowed = {
            [EMU_SM_WARPS] = most_warps / warps,
            [EMU_SM_BLOCKS] = attribute(card, cudaDevAttrMaxBlocksPerMultiprocessor),
            [EMU_SM_REGISTERS] = allowed_by_registers(card, warps, registers),
            [EMU_SM_SHARED] = allowed_by_shared(card, shared),
        }};
    for (unsigned limit = 0; limit < EMU_SM_RESOURCES; limit++)
        if (result.allowed[limit] < result.blocks)
            result.blocks = result.allowed[limit];
    result.fraction = (double)(result.blocks * warps) / most_warps;
    return result;
}
