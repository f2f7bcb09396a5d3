/* A signal gives the address of a bad access, but not its lane or instruction. To find those, the
 * cluster runs again with every access shown to a hook, and nothing outside it written. Memory has
 * changed since the first run, so the replay may find nothing; the message then names the warp. */
#include "emu/exec/clock.h"
#include "emu/exec/fault.h"
#include "emu/exec/launch.h"

#include <inttypes.h>
#include <stdio.h>

enum { REPLAY_NS = 2000000000, CHECKS_PER_CLOCK_READ = 256, PAGE_BITS = 12, ADDRESS_BITS = 47 };

struct replay {
    uint64_t deadline, checks;
    uint64_t address;
    bool address_known, found;
    uint32_t access;
    struct culprit culprit;
};

bool replay_expired(struct replay *replay)
{
    return ++replay->checks % CHECKS_PER_CLOCK_READ == 0 && clock_now() > replay->deadline;
}

/* Protection goes by pages, and x86 does not report an address that is not canonical. */
static bool is_the_fault(const struct replay *replay, uint64_t address)
{
    return replay->address_known ? address >> PAGE_BITS == replay->address >> PAGE_BITS
                                 : address >> ADDRESS_BITS != 0;
}

static bool is_private(const struct cluster *cluster, uint64_t address)
{
    return address - (uintptr_t)cluster->windows <
               (uint64_t)cluster->block_count * JIT_SHARED_WINDOW ||
           address - (uintptr_t)cluster->locals.base < cluster->locals.size;
}

uint32_t replay_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                       const struct jit_lanes *addresses)
{
    const struct cluster *cluster = cluster_of(warp);
    struct replay *replay = cluster->replay;
    uint32_t allowed = 0;
    FOREACH_BIT (lane, active) {
        uint64_t address = addresses->lane[lane];
        if (is_the_fault(replay, address)) {
            *replay = (struct replay){.address = address,
                                      .address_known = true,
                                      .found = true,
                                      .access = access,
                                      .culprit = fault_culprit(warp, 1U << lane, site)};
            warp_abort(warp);
        }
        if (JIT_ACCESS_KIND_OF(access) == JIT_LOAD || is_private(cluster, address))
            allowed |= 1U << lane;
    }
    if (replay_expired(replay))
        warp_abort(warp);
    return allowed;
}

/* All the threads of the warp on whose stack the signal came. */
static struct culprit blame_warp(const struct cluster *cluster)
{
    const struct warp *warp = cluster->warps;
    const struct warp *last = warp + (size_t)cluster->block_count * cluster->warps_per_block - 1;
    while (warp < last && cluster->signal.sp >= warp->stack_top)
        warp++;
    struct culprit culprit = fault_culprit(&warp->jit, 1, UNKNOWN_SITE);
    uint32_t end = culprit.first_thread + JIT_LANES;
    uint32_t threads = cluster->grid->block_threads;
    culprit.last_thread = (end < threads ? end : threads) - 1;
    return culprit;
}

static void run_again(struct cluster *cluster, struct replay *replay)
{
    const struct emu_grid_config *config = &cluster->grid->config;
    struct jit_spec spec = config->spec;
    struct ptx_error error;
    spec.hooks = (spec.hooks | JIT_HOOK_ACCESS) & ~(JIT_HOOK_VALID_RANGES | JIT_HOOK_COUNT);
    const struct jit_code *code =
        jit_code_get(config->jit, config->code->kernel, &spec, config->launch.params, &error);
    if (!code || !cluster_lay_out(cluster, code))
        return;
    uint32_t position[3];
    for (int axis = 0; axis < 3; axis++)
        position[axis] = replay->culprit.block[axis] / config->launch.cluster_dim[axis];
    replay->deadline = clock_now() + REPLAY_NS;
    cluster->replay = replay;
    cluster_start(cluster, position, 1);
    signals_watch(cluster);
    cluster_run(cluster, UINT32_MAX);
    signals_watch(NULL);
    cluster->replay = NULL;
}

void fault_explain_signal(struct cluster *cluster)
{
    static const char *const kinds[] = {
        [JIT_LOAD] = "load", [JIT_STORE] = "store", [JIT_ATOMIC] = "atomic"};
    if (!grid_fail(cluster->grid, EMU_GRID_ILLEGAL_ADDRESS))
        return;
    struct replay replay = {.address = cluster->signal.address,
                            .address_known = cluster->signal.address_known,
                            .culprit = blame_warp(cluster)};
    if (cluster->service.warp)
        replay.culprit = fault_culprit(cluster->service.warp, 1U << cluster->service.lane,
                                       cluster->service.site);
    else
        run_again(cluster, &replay);
    char what[128] = "illegal address";
    if (replay.found)
        snprintf(what, sizeof what, "illegal address 0x%" PRIx64 " (%u-byte %s)", replay.address,
                 JIT_ACCESS_BYTES_OF(replay.access), kinds[JIT_ACCESS_KIND_OF(replay.access)]);
    else if (replay.address_known)
        snprintf(what, sizeof what, "illegal address 0x%" PRIx64, replay.address);
    fault_report(cluster->grid, &replay.culprit, what);
}
