/* Checks where a warp's access goes, and whether what it reads has been written. */
#include "emu/tools/check/defined.h"

#include "emu/device/lock.h"
#include "emu/device/module.h"
#include "emu/memory/mapping.h"
#include "emu/memory/pool.h"
#include "emu/services/service.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { NULL_PAGE = 1 << 16 };

static const char *const verbs[] = {
    [JIT_LOAD] = "load", [JIT_STORE] = "store", [JIT_ATOMIC] = "atomic"};

#define REPORT(a, kind_, lane, record, format, ...)                                      \
    report_at(FINDING_##kind_, (a)->warp, lane, (a)->site, record, "%u-byte %s " format, \
              (a)->bytes, verbs[(a)->kind], __VA_ARGS__)

/* ---- Lanes that lie in one stretch ---- */

__attribute__((noinline)) static void report_undefined(const struct access *a, uint32_t lane,
                                                       const struct shadow *shadow,
                                                       const struct record *record)
{
    struct finding finding = {FINDING_UNINITIALIZED,
                              a->warp,
                              lane,
                              .at.insn = insn_at(module_of(a->warp), a->site),
                              .record = record,
                              .variable = shadow->variable};
    if (!report_is_new(finding.kind, finding.at.insn,
                       cluster_of(a->warp)->grid->config.code->kernel))
        return;
    (void)snprintf(finding.at.message, sizeof finding.at.message,
                   "%u-byte %s of %s memory that nothing has written", a->bytes, verbs[a->kind],
                   record ? "global" : "shared");
    report_finding(&finding);
}

static void check_contents(const struct access *a, uint32_t lanes, struct shadow *shadow,
                           const struct record *record)
{
    uint32_t undefined = tracks_definedness(shadow, record) ? defined_access(a, lanes, shadow) : 0;
    /* A kernel may copy unwritten padding, but not from memory that has never been written. */
    if (undefined &&
        (a->flags & (JIT_ACCESS_CONSUMED | (shadow->ever_written ? 0 : JIT_ACCESS_KEPT))))
        report_undefined(a, __builtin_ctz(undefined), shadow, record);
    if (is_remembered(a, shadow)) {
        race_access(a, lanes, shadow, record);
        if (!record)
            async_access(a, lanes, shadow);
        if (!record && a->watch->pipeline)
            pipeline_access(a, lanes);
    }
}

static void check_stretch(const struct access *a, uint32_t lanes, struct shadow *shadow,
                          const struct record *record)
{
    if (!(a->flags & JIT_ACCESS_UNUSED))
        check_contents(a, lanes, shadow, record);
    if (a->runs && a->runs->range != JIT_MOST_RANGES)
        ranges_grant(a, shadow, record);
}

/* ---- Each space. Each function deals with `lane` and those that go with it. ---- */

struct verdict {
    uint32_t handled;
    bool allowed;
};

/* Follows a report. An access that the user will not hear of takes its usual course instead, which
 * may be a fault. */
static struct verdict leave_out(const struct access *a, enum finding_kind kind, uint32_t lanes)
{
    return (struct verdict){lanes, !report_is_shown(kind, a->warp, a->site)};
}

/* The variable that holds an address, or else the nearest in that block. */
static struct shared_variable *find_shared(const struct cluster_watch *watch, uint64_t rank,
                                           uint64_t address)
{
    struct shared_variable *first = watch->variables + rank * watch->variable_count;
    struct shared_variable *nearest = NULL;
    uint64_t least = UINT64_MAX;
    for (struct shared_variable *each = first; each < first + watch->variable_count; each++) {
        uint64_t offset = address - each->shadow.base;
        if (offset < each->shadow.size)
            return each;
        uint64_t distance = address < each->shadow.base ? -offset : offset - each->shadow.size;
        if (each->ptx && distance < least) {
            least = distance;
            nearest = each;
        }
    }
    return nearest;
}

static struct verdict check_shared(const struct access *a, uint32_t lanes, uint32_t lane)
{
    uint64_t address = a->addresses[lane];
    uint64_t rank = (address - (uintptr_t)a->warp->block->shared) / JIT_SHARED_WINDOW;
    struct shared_variable *variable =
        rank < cluster_of(a->warp)->block_count ? find_shared(a->watch, rank, address) : NULL;
    if (!variable) {
        REPORT(a, OUT_OF_BOUNDS, lane, NULL, "%s", "outside the block's shared memory");
        return leave_out(a, FINDING_OUT_OF_BOUNDS, 1U << lane);
    }
    struct shadow *shadow = &variable->shadow;
    lanes &= lanes_within(a->addresses, a->bytes, shadow->base, shadow->size);
    if (!(lanes >> lane & 1)) {
        REPORT(a, OUT_OF_BOUNDS, lane, NULL,
               "at offset %" PRId64 " of %zu bytes of %s shared memory",
               (int64_t)(address - shadow->base), shadow->size,
               !variable->ptx || variable->ptx->size ? "static" : "dynamic");
        return leave_out(a, FINDING_OUT_OF_BOUNDS, 1U << lane);
    }
    check_stretch(a, lanes, shadow, NULL);
    return (struct verdict){lanes, true};
}

static struct verdict check_local(const struct access *a, uint32_t lanes)
{
    const struct jit_facts *facts = &cluster_of(a->warp)->grid->config.code->facts;
    FOREACH_BIT (lane, lanes) {
        uint64_t offset =
            a->addresses[lane] - (uintptr_t)a->warp->local - (uint64_t)lane * facts->local_stride;
        if (offset < facts->local_bytes && a->bytes <= facts->local_bytes - offset)
            continue;
        if (lane != (uint32_t)__builtin_ctz(lanes))
            return (struct verdict){lanes & ((1U << lane) - 1), true};
        REPORT(a, OUT_OF_BOUNDS, lane, NULL,
               "at offset %" PRId64 " of the thread's %u bytes of local memory", (int64_t)offset,
               facts->local_bytes);
        return leave_out(a, FINDING_OUT_OF_BOUNDS, 1U << lane);
    }
    return (struct verdict){lanes, true};
}

static void note_touch(const struct access *a, uint32_t lanes, struct record *record)
{
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    FOREACH_BIT (lane, lanes) {
        first = a->addresses[lane] < first ? a->addresses[lane] : first;
        last = a->addresses[lane] > last ? a->addresses[lane] : last;
    }
    pages_note_touch(record, first, last + a->bytes - 1);
    if (a->flags & JIT_ACCESS_STRONG)
        sync_note_progress(); /* the host may yet answer */
}

/* A module's constants share an allocation, with gaps between them. */
static struct verdict check_constant(const struct access *a, uint32_t lanes, uint32_t lane,
                                     const struct emu_module *module)
{
    const struct ptx_module *ptx = module->library->ptx;
    for (uint32_t i = 0; i < ptx->variable_count; i++) {
        struct shadow variable = {.base = module->variables[i], .size = ptx->variables[i]->size};
        if (a->addresses[lane] - variable.base >= variable.size)
            continue;
        lanes &= lanes_within(a->addresses, a->bytes, variable.base, variable.size);
        if (!(lanes >> lane & 1))
            break;
        check_stretch(a, lanes, &variable, NULL);
        return (struct verdict){lanes, true};
    }
    REPORT(a, OUT_OF_BOUNDS, lane, NULL, "%s", "outside any variable in constant memory");
    return leave_out(a, FINDING_OUT_OF_BOUNDS, 1U << lane);
}

/* Pools and mappings have their own lists of devices. Those of a graph's memory are not kept, and
 * another process's memory is enabled when it is opened. */
static bool is_enabled(const struct emu_context *context, const struct record *record)
{
    const struct emu_allocation *allocation = record->allocation;
    if (!allocation || allocation->graph_memory || allocation->import)
        return true;
    if (allocation->pool)
        return allocation->pool->readers >> context->device->ordinal & 1;
    if (!allocation->mapped)
        return context->peers >> record->device->ordinal & 1;
    enum cudaMemAccessFlags access = cudaMemAccessFlagsProtNone;
    return emu_mapping_access(allocation->base, context->device, &access) == ST_OK && access;
}

static bool is_reachable(const struct access *a, const struct emu_context *context,
                         const struct record *record)
{
    if (record->device == context->device || record->kind != EMU_MEMORY_DEVICE ||
        record == a->watch->reachable)
        return true;
    emu_lock();
    bool enabled = is_enabled(context, record);
    emu_unlock();
    if (enabled)
        a->watch->reachable = record;
    return enabled;
}

/* Whether the access is a compare-and-swap, or may be the load that gives one its first guess. */
static bool is_compare_and_swap(const struct access *a)
{
    const struct ptx_insn *insn = insn_at(module_of(a->warp), a->site);
    if (!insn || a->kind != JIT_LOAD)
        return insn && ptx_has(insn, MOD_CAS);
    const struct ptx_function *function = function_at(module_of(a->warp), a->site);
    while (insn < function->insns + function->insn_count && !ptx_has(insn, MOD_CAS))
        insn++;
    return insn < function->insns + function->insn_count;
}

/* A framework's pool rounds sizes up, and some of its own kernels read on into that padding. Its
 * atomics on one or two bytes work on the whole word around them, and leave the rest as it is.
 * Users' kernels get those from its headers, as loops of compare-and-swap. */
static bool uses_frameworks_padding(const struct access *a, uint32_t lane,
                                    const struct record *record)
{
    enum { ROUNDING = 512, WORD = 4 };
    uint64_t offset = a->addresses[lane] - record->shadow.base;
    bool is_last_word = a->bytes == WORD && offset < record->shadow.size;
    if (a->kind == JIT_STORE || record->freed)
        return false;
    bool is_excusable;
    if (!runs_frameworks_kernel(a->warp))
        is_excusable = is_last_word && is_compare_and_swap(a);
    else if (a->kind == JIT_LOAD)
        is_excusable = offset < roundup(record->shadow.size, ROUNDING);
    else
        is_excusable = is_last_word;
    /* Asking whose pool it is may read a folder, so that comes last. */
    return is_excusable && callers_framework(record->allocated_by);
}

static struct verdict check_allocated(const struct access *a, uint32_t lanes, uint32_t lane,
                                      struct record *record)
{
    const struct emu_module *module = cluster_of(a->warp)->grid->config.module;
    if (module->constants && module->constants->watch == record)
        return check_constant(a, lanes, lane, module);
    struct shadow *shadow = &record->shadow;
    lanes &= lanes_within(a->addresses, a->bytes, shadow->base, shadow->size);
    if (!(lanes >> lane & 1)) {
        if (uses_frameworks_padding(a, lane, record))
            return (struct verdict){1U << lane, true};
        REPORT(a, OUT_OF_BOUNDS, lane, record,
               "at offset %" PRId64 " of an allocation of %zu bytes",
               (int64_t)(a->addresses[lane] - shadow->base), shadow->size);
        return leave_out(a, FINDING_OUT_OF_BOUNDS, 1U << lane);
    }
    if (record->freed) {
        REPORT(a, USE_AFTER_FREE, lane, record,
               "at offset %" PRIu64 " of an allocation that has been freed",
               a->addresses[lane] - shadow->base);
        return leave_out(a, FINDING_USE_AFTER_FREE, lanes);
    }
    if (CHECKS(PEER_ACCESS) && !is_reachable(a, module->context, record)) {
        REPORT(a, PEER_ACCESS, lane, record,
               "in memory of device %d, to which device %d has not been given access",
               record->device->ordinal, module->context->device->ordinal);
        if (report_is_shown(FINDING_PEER_ACCESS, a->warp, a->site))
            return (struct verdict){lanes, false};
    }
    if (record->hidden)
        pages_reveal(record);
    if (record->kind != EMU_MEMORY_DEVICE)
        note_touch(a, lanes, record);
    check_stretch(a, lanes, shadow, record);
    return (struct verdict){lanes, true};
}

/* The launch's parameters and workspace, the device's heap, and the buffers of child launches. */
static struct verdict check_unallocated(const struct access *a, uint32_t lanes, uint32_t lane)
{
    struct emu_grid *grid = cluster_of(a->warp)->grid;
    uint64_t address = a->addresses[lane];
    lanes &=
        lanes_within(a->addresses, a->bytes, (uintptr_t)grid, sizeof *grid + grid->param_capacity);
    if (lanes >> lane & 1)
        return (struct verdict){lanes, true};
    const struct emu_services *services = grid->config.module->context->services;
    struct service_call call = {.warp = a->warp};
    if (grid->nested || (services && allocate_holds(&call, (const void *)address, a->bytes)))
        return (struct verdict){1U << lane, true};
    if (services && allocate_was_freed(&call, (const void *)address)) {
        REPORT(a, USE_AFTER_FREE, lane, NULL, "at %#" PRIx64 ", in a block that a kernel has freed",
               address);
        return leave_out(a, FINDING_USE_AFTER_FREE, 1U << lane);
    }
    unsigned char resident;
    bool is_mapped = address >= NULL_PAGE && !emu_heap_covers((const void *)address) &&
                     mincore((void *)(address & -(uint64_t)4096), 1, &resident) == 0;
    if (is_mapped &&
        !(services && services->heap && heap_covers(services->heap, (const void *)address))) {
        REPORT(a, HOST_POINTER, lane, NULL,
               "at %#" PRIx64 ", in host memory that is not pinned or registered", address);
        return leave_out(a, FINDING_HOST_POINTER, 1U << lane);
    }
    REPORT(a, OUT_OF_BOUNDS, lane, NULL, "at 0x%" PRIx64 ", where nothing is allocated", address);
    return leave_out(a, FINDING_OUT_OF_BOUNDS, 1U << lane);
}

static struct verdict check_lanes(const struct access *a, enum ptx_space space, uint32_t lanes)
{
    enum { NEAR_SHARED = 1 << 24, NEAR_LOCAL = 1 << 10 };
    uint32_t lane = (uint32_t)__builtin_ctz(lanes);
    uint64_t address = a->addresses[lane];
    if (space == PTX_SHARED ||
        (space == PTX_GENERIC && address - (uintptr_t)a->warp->block->shared < NEAR_SHARED))
        return check_shared(a, lanes, lane);
    if (space == PTX_LOCAL)
        return check_local(a, lanes);
    uint32_t stride =
        space == PTX_GLOBAL ? 0 : cluster_of(a->warp)->grid->config.code->facts.local_stride;
    uint32_t local = !stride ? 0
                             : lanes & lanes_within(a->addresses, 1, (uintptr_t)a->warp->local,
                                                    (uint64_t)JIT_LANES * stride + NEAR_LOCAL);
    if (local)
        return check_local(a, local);
    struct record *record = a->watch->recent;
    if (!record || address - record->shadow.base >= record->shadow.size)
        record = a->watch->recent = record_near(address);
    return record ? check_allocated(a, lanes, lane, record) : check_unallocated(a, lanes, lane);
}

static uint32_t aligned_lanes(const struct access *a)
{
    uint32_t misaligned = a->active & a->layout.misaligned;
    if (misaligned) {
        uint32_t lane = (uint32_t)__builtin_ctz(misaligned);
        REPORT(a, MISALIGNED, lane, record_near(a->addresses[lane]),
               "at %#" PRIx64 ", which is no multiple of %u", a->addresses[lane], a->bytes);
    }
    return a->active & ~misaligned;
}

static uint32_t check_warp(const struct access *a)
{
    if (a->kind == JIT_LOAD && a->watch->holds_undefined)
        a->own->undefined[JIT_ACCESS_COPY_OF(a->flags)] &= ~a->active;
    if (!(a->flags & JIT_ACCESS_STRONG))
        sync_note_progress();
    else if (JIT_ACCESS_SPACE_OF(a->flags) != PTX_SHARED)
        sync_strong_access(a);
    if (a->flags & JIT_ACCESS_IN_TAIL)
        sync_tail_access(a);
    uint32_t lanes = aligned_lanes(a);
    uint32_t allowed = 0;
    if (lanes != a->active && !report_is_shown(FINDING_MISALIGNED, a->warp, a->site))
        allowed = a->active & ~lanes;
    while (lanes) {
        struct verdict verdict = check_lanes(a, JIT_ACCESS_SPACE_OF(a->flags), lanes);
        allowed |= verdict.allowed ? verdict.handled : 0;
        lanes &= ~verdict.handled;
    }
    return allowed;
}

CPU_VECTORIZED_256 static uint32_t check_laid_out(struct access *a)
{
    a->layout = layout_of(a->addresses, a->bytes);
    return check_warp(a);
}

uint32_t check_each_lane(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                         const struct jit_lanes *addresses, const struct jit_runs *runs)
{
    struct access a = access_for(warp, active, site, access, runs);
    a.addresses = addresses->lane;
    return check_laid_out(&a);
}

uint32_t check_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                      const struct jit_lanes *addresses)
{
    return block_watch_of(warp) ? check_each_lane(warp, active, site, access, addresses, NULL)
                                : active;
}
