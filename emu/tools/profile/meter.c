/* Turns what a cluster's code has counted into counts for each line. */
#include "emu/tools/profile/profile.h"

#include "emu/exec/fault.h"

#include <stdlib.h>

static void meter_release(struct meter *meter)
{
    for (uint32_t i = 0; meter->lines && i < meter->kernel->line_count; i++)
        free(meter->lines[i]);
    free((void *)meter->lines);
    free(meter->counters);
    free(meter);
}

bool meter_attach(struct cluster *cluster)
{
    const struct profiled_launch *launch = cluster->grid->config.watch;
    struct meter *meter = launch ? malloc(sizeof *meter) : NULL;
    if (!meter)
        return false;
    const struct profiled_kernel *kernel = meter->kernel = launch->kernel;
    meter->lines = (struct line_record **)calloc(kernel->line_count + 1, sizeof *meter->lines);
    meter->counters =
        calloc(1, sizeof(struct jit_counters) + kernel->step_count * sizeof(struct jit_tally));
    if (!meter->lines || !meter->counters) {
        meter_release(meter);
        return false;
    }
    cluster->watch = meter;
    for (uint32_t i = 0; i < cluster->block_count; i++)
        cluster->blocks[i].jit.counters = meter->counters;
    return true;
}

/* NULL if memory is short, which ends the launch. */
static struct line_record *line_at(const struct cluster *cluster, uint32_t index)
{
    struct meter *meter = cluster->watch;
    if (!meter->lines[index] && !(meter->lines[index] = calloc(1, sizeof(struct line_record))))
        fault_no_memory(cluster->grid);
    return meter->lines[index];
}

/* ---- Accesses ---- */

static void charge(struct meter *meter, const struct cost *cost, uint64_t requests)
{
    uint64_t *counts = &meter->lines[cost->line]->counts.of[cost->first];
    for (unsigned i = 0; i < COUNT_OF(cost->amounts); i++)
        counts[i] += requests * cost->amounts[i];
}

static void settle_pattern(struct meter *meter, size_t index)
{
    struct jit_pattern *seen = &meter->counters->seen[index];
    if (seen->repeats)
        charge(meter, &meter->costs[index], seen->repeats);
    seen->repeats = 0;
}

static enum ptx_space space_at(const struct jit_warp *warp, uint64_t address)
{
    const struct cluster *cluster = cluster_of(warp);
    const struct jit_grid *launch = warp->grid;
    const struct jit_code *code = cluster->grid->config.code;
    if (address - (uintptr_t)warp->block->shared <
        (uint64_t)cluster->block_count * JIT_SHARED_WINDOW)
        return PTX_SHARED;
    if (address - (uintptr_t)warp->local < (uint64_t)JIT_LANES * code->facts.local_stride)
        return PTX_LOCAL;
    if (address - (uintptr_t)launch->params < code->kernel->entry->param_bytes)
        return PTX_PARAM;
    return address >= launch->const_begin && address < launch->const_end ? PTX_CONST : PTX_GLOBAL;
}

/* Narrows a generic request to the lanes that are in the same space as its first. */
static void resolve_space(const struct jit_warp *warp, struct request *request)
{
    request->space = space_at(warp, request->addresses[__builtin_ctz(request->lanes)]);
    for (uint32_t rest = request->lanes; rest; rest &= rest - 1)
        if (space_at(warp, request->addresses[__builtin_ctz(rest)]) != request->space)
            request->lanes &= ~(rest & -rest);
}

uint32_t meter_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                      const struct jit_lanes *addresses)
{
    const struct cluster *cluster = cluster_of(warp);
    struct meter *meter = cluster->watch;
    const struct step *step =
        &meter->kernel->steps[jit_tally_index(cluster->grid->config.code->kernel, site)];
    struct line_record *line = line_at(cluster, step->line);
    uint64_t pattern = meter->counters->pattern;
    for (uint32_t rest = line ? active : 0; rest;) {
        struct request request = {JIT_ACCESS_KIND_OF(access), JIT_ACCESS_SPACE_OF(access),
                                  JIT_ACCESS_BYTES_OF(access), rest, addresses->lane};
        if (request.space == PTX_GENERIC)
            resolve_space(warp, &request);
        rest &= ~request.lanes;
        bool counts = !step->is_unmeasured && step->mix != COUNT_MIX_SYNC;
        struct cost cost = counts ? request_cost(&request, line->samples) : (struct cost){0};
        cost.line = step->line;
        charge(meter, &cost, 1);
        if (pattern && request.lanes == active) {
            size_t index = pattern >> (64 - JIT_PATTERN_BITS);
            settle_pattern(meter, index);
            meter->counters->seen[index].pattern = pattern;
            meter->costs[index] = cost;
        }
    }
    return active;
}

/* ---- Instructions ---- */

static void count_step(uint64_t *counts, const struct step *step, const struct jit_tally *tally,
                       struct jit_passes arrived)
{
    struct jit_passes ran = step->insn->guard < 0 ? arrived : tally->ran;
    counts[COUNT_WARP_INSTRUCTIONS] += arrived.warps;
    counts[COUNT_THREAD_INSTRUCTIONS] += arrived.lanes;
    counts[step->mix] += arrived.warps;
    counts[step->flop_kind] += ran.lanes * step->flops;
    counts[COUNT_BARRIERS] += step->is_barrier ? ran.warps : 0;
    counts[COUNT_UNMEASURED] += step->is_unmeasured ? ran.warps : 0;
    if (!step->branches)
        return;
    counts[COUNT_BRANCHES] += arrived.warps;
    /* A guarded indirect jump can split twice. */
    counts[COUNT_DIVERGENT_BRANCHES] +=
        tally->splits < arrived.warps ? tally->splits : arrived.warps;
}

void meter_collect(struct cluster *cluster)
{
    struct meter *meter = cluster->watch;
    const struct jit_tally *tallies = meter->counters->tallies;
    for (size_t i = 0; i < JIT_PATTERNS; i++)
        settle_pattern(meter, i);
    for (uint32_t first = 0; first < meter->kernel->step_count; first++) {
        for (uint32_t i = first; tallies[first].arrived.warps && i < first + tallies[first].length;
             i++) {
            const struct step *step = &meter->kernel->steps[i];
            struct line_record *line = line_at(cluster, step->line);
            if (line)
                count_step(line->counts.of, step, &tallies[i], tallies[first].arrived);
        }
    }
    profile_add_lines(cluster->grid->config.watch, meter);
    meter_release(meter);
    cluster->watch = NULL;
}
