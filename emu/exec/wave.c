#include "emu/exec/launch.h"
#include "jit/routines.h"

#include <string.h>

static uint64_t word_at(const void *params, uint32_t index)
{
    uint64_t word;
    memcpy(&word, (const uint8_t *)params + index * sizeof word, sizeof word);
    return word;
}

uint64_t emu_grid_outputs_to_hold(const struct jit_facts *facts, const void *params,
                                  const uint32_t grid_dim[3])
{
    uint32_t axes = (grid_dim[0] > 1) | (grid_dim[1] > 1) << 1 | (grid_dim[2] > 1) << 2;
    /* The warps of a single block overtake each other as blocks do, unless a barrier stops them. */
    if (!axes && facts->straight)
        axes = UINT32_MAX;
    uint64_t outputs = 0;
    for (uint32_t i = 0; i < facts->overlaps.count; i++) {
        struct jit_overlap pair = facts->overlaps.pairs[i];
        uint64_t input = word_at(params, pair.input);
        /* Two null pointers, or two equal offsets, are no overlap. */
        if ((pair.axes & axes) && input >> 32 != 0 && input == word_at(params, pair.output))
            outputs |= UINT64_C(1) << pair.output % 64;
    }
    return outputs;
}

void hw_await_wave(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                   const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)active, (void)mode, (void)in, (void)out;
    struct cluster *cluster = cluster_of(warp);
    while (cluster->number >= cluster->grid->wave.begin && !cluster->replay) {
        cluster->awaits_wave = true;
        warp_wait(warp, &(struct wait){.kind = WAIT_WAVE, .lanes = warp->lanes, .site = site});
    }
}

static void start_wave(struct emu_grid *grid, uint64_t begin)
{
    struct wave *wave = &grid->wave;
    uint64_t left = grid->cluster_count - begin;
    wave->readers = left < wave->size ? left : wave->size;
    wave->end = begin + wave->readers;
    wave->begin = begin;
    if (wave->first_waiting)
        grid_add_parked(grid, wave->first_waiting, wave->last_waiting, wave->waiting_count);
    wave->first_waiting = NULL;
    wave->waiting_count = 0;
}

void wave_init(struct emu_grid *grid)
{
    uint32_t room = grid->config.resident_blocks / grid->cluster_blocks;
    grid->wave.size = room ? room : 1;
    start_wave(grid, 0);
}

void wave_give_up(struct emu_grid *grid)
{
    start_wave(grid, grid->cluster_count);
}

static void count_reader_out(struct emu_grid *grid)
{
    grid->polls = 0;
    if (--grid->wave.readers == 0)
        start_wave(grid, grid->wave.end);
}

void wave_count_ended(struct emu_grid *grid, const struct cluster *cluster)
{
    if (cluster->number >= grid->wave.begin)
        count_reader_out(grid);
}

bool wave_keep(struct emu_grid *grid, struct cluster *cluster)
{
    struct wave *wave = &grid->wave;
    if (cluster->number < wave->begin)
        return false;
    *(wave->first_waiting ? &wave->last_waiting->next : &wave->first_waiting) = cluster;
    wave->last_waiting = cluster;
    wave->waiting_count++;
    count_reader_out(grid);
    return true;
}
