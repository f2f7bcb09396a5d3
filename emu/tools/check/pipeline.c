/* Follows what the asynchronous proxy does to shared memory: bulk copies, tensor copies and
 * `wgmma`.
 *
 * We do such work at once, but on a GPU it goes on until it has been waited for. So each piece of
 * 16 bytes remembers the last work that wrote it, the last that read it, and the last ordinary
 * write:
 *
 *   - A write is over when some thread has waited for the phase of the mbarrier in which it
 *     counted.
 *   - A read is over when its thread, or a warp of its warpgroup, has waited for its group.
 *   - An ordinary write can be read once any thread has made a proxy fence after it.
 *
 * Whether other threads then learn of that in time is for race.c to say. */
#include "emu/tools/check/check.h"

#include "jit/routines/sync.h"
#include "jit/routines/warpgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { PIECE = 16, MOST_SHARED = 1 << 18, PIECES = MOST_SHARED / PIECE };

struct groups {
    uint32_t committed, done;
};

struct phases {
    const struct ptx_insn *last_copy;
    uint32_t ended, awaited; /* counts */
    bool bit;                /* as last seen in the mbarrier */
};

struct piece {
    const struct ptx_insn *copy, *read, *write; /* each may be NULL */
    const struct ptx_insn *overtaken;           /* a copy that was not over when `copy` started */
    const struct phases *signalled;
    const struct groups *reader;
    uint32_t phase, group, fences;
    struct phases mbarriers[PIECE / sizeof(struct mbarrier)];
};

struct pipeline_warp {
    struct groups products, stores[JIT_LANES];
    uint64_t mbarriers[JIT_LANES]; /* that the lane's instruction names, or 0 */
};

struct pipeline_block {
    size_t used; /* pieces */
    struct piece pieces[PIECES];
};

struct pipeline {
    struct pipeline_warp *warps;
    uint32_t fences, block_count;
    struct pipeline_block blocks[];
};

static bool is_product(const struct ptx_insn *insn)
{
    return ptx_ops[insn->op].traits & ACCUMULATES;
}

static bool uses_proxy(const struct ptx_insn *insn)
{
    return insn->async && (is_product(insn) || ptx_has(insn, MOD_BULK));
}

/* ---- The table ---- */

static size_t pipeline_bytes(uint32_t block_count)
{
    return sizeof(struct pipeline) + block_count * sizeof(struct pipeline_block);
}

void pipeline_release(struct cluster_watch *watch)
{
    if (watch->pipeline) {
        free(watch->pipeline->warps);
        check_unreserve(watch->pipeline, pipeline_bytes(watch->pipeline->block_count));
    }
    watch->pipeline = NULL;
}

static bool has_pipeline(const struct ptx_kernel *kernel)
{
    for (uint32_t f = 0; kernel->shared_count && f < kernel->function_count; f++)
        for (uint32_t i = 0; i < kernel->functions[f]->insn_count; i++)
            if (uses_proxy(&kernel->functions[f]->insns[i]))
                return true;
    return false;
}

void pipeline_start_launch(const struct cluster *cluster, struct cluster_watch *watch)
{
    pipeline_release(watch);
    if (!CHECKS(RACE_SHARED) || !has_pipeline(cluster->grid->config.code->kernel) ||
        !(watch->pipeline = check_reserve(pipeline_bytes(cluster->block_count))))
        return;
    watch->pipeline->block_count = cluster->block_count;
    watch->pipeline->warps = check_allocate(watch->actor_count, sizeof(struct pipeline_warp));
    if (!watch->pipeline->warps)
        pipeline_release(watch);
}

void pipeline_forget(struct cluster_watch *watch)
{
    struct pipeline *pipeline = watch->pipeline;
    memset(pipeline->warps, 0, watch->actor_count * sizeof *pipeline->warps);
    for (uint32_t i = 0; i < pipeline->block_count; i++) {
        memset(pipeline->blocks[i].pieces, 0, pipeline->blocks[i].used * sizeof(struct piece));
        pipeline->blocks[i].used = 0;
    }
}

static struct pipeline_warp *own_of(const struct jit_warp *warp)
{
    const struct cluster_watch *watch = watch_of(warp);
    return &watch->pipeline->warps[warp_watch_of(warp) - watch->warps];
}

/* The address has been found to lie in a variable of one of the cluster's blocks. */
static struct piece *piece_at(const struct jit_warp *warp, uint64_t address)
{
    uint64_t offset = address - (uintptr_t)warp->block->shared;
    struct pipeline_block *block = &watch_of(warp)->pipeline->blocks[offset / JIT_SHARED_WINDOW];
    size_t index = offset % JIT_SHARED_WINDOW / PIECE % PIECES;
    block->used = MAX(block->used, index + 1);
    return &block->pieces[index];
}

/* ---- mbarriers ---- */

static struct mbarrier mbarrier_at(uint64_t address)
{
    struct mbarrier state;
    memcpy(&state, (const void *)address, sizeof state);
    return state;
}

/* Each phase needs an arrival, before which this is called, so none passes unseen. */
static struct phases *phases_at(const struct jit_warp *warp, uint64_t address)
{
    struct phases *phases =
        &piece_at(warp, address)->mbarriers[address % PIECE / sizeof(struct mbarrier)];
    bool bit = (bool)mbarrier_at(address).phase;
    phases->ended += phases->bit != bit;
    phases->bit = bit;
    return phases;
}

static void name_mbarrier(const struct access *a, uint32_t lane, const struct ptx_insn *insn)
{
    struct phases *phases = phases_at(a->warp, a->addresses[lane]);
    own_of(a->warp)->mbarriers[lane] = a->addresses[lane];
    if (insn->op == OP_MBARRIER_INIT)
        *phases = (struct phases){.ended = phases->ended + 1, .awaited = phases->ended + 1};
}

void pipeline_mbarrier_tested(const struct jit_warp *warp, uint32_t active,
                              const struct jit_lanes *complete)
{
    FOREACH_BIT (lane, active) {
        uint64_t address = own_of(warp)->mbarriers[lane];
        if (complete->lane[lane] && address) {
            struct phases *phases = phases_at(warp, address);
            phases->awaited = phases->ended;
        }
    }
}

/* The thread that is found stuck may only be waiting for another, so a wrong count comes first. */
static uint64_t suspect_mbarrier(const struct jit_warp *warp, uint32_t lane)
{
    const struct cluster_watch *watch = watch_of(warp);
    for (size_t i = 0; i < (size_t)watch->actor_count * JIT_LANES; i++) {
        uint64_t address = watch->pipeline->warps[i / JIT_LANES].mbarriers[i % JIT_LANES];
        struct mbarrier state = address ? mbarrier_at(address) : (struct mbarrier){0};
        if (state.bytes != 0 && state.pending == 0)
            return address;
    }
    return own_of(warp)->mbarriers[lane];
}

void pipeline_explain_wait(struct finding *finding)
{
    uint64_t address = suspect_mbarrier(finding->warp, finding->lane);
    if (!address || finding->at.insn->access != PTX_ACCESS_MBARRIER)
        return;
    struct mbarrier state = mbarrier_at(address);
    char *message = finding->at.message;
    if (state.pending)
        (void)snprintf(message, sizeof finding->at.message,
                       "this waits for a phase of parity %u, which lacks %u of its %u arrivals",
                       (unsigned)state.phase, (unsigned)state.pending, (unsigned)state.expected);
    else
        (void)snprintf(message, sizeof finding->at.message,
                       "an mbarrier's phase never ends, since it expects %d bytes %s than arrive",
                       abs((int)state.bytes), state.bytes > 0 ? "more" : "fewer");
    finding->other.insn = phases_at(finding->warp, address)->last_copy;
    if (finding->other.insn)
        strcpy(finding->other.message, "the last copy that signalled that mbarrier is here");
}

/* ---- Accesses ---- */

static void report_use(const struct access *a, uint32_t lane, const struct ptx_insn *insn,
                       const struct ptx_insn *other, const char *message, const char *other_message)
{
    struct finding finding = {FINDING_RACE_SHARED, a->warp, lane, .at.insn = insn,
                              .other.insn = other};
    if (!report_is_new(finding.kind, insn, other))
        return;
    (void)snprintf(finding.at.message, sizeof finding.at.message, "%s", message);
    (void)snprintf(finding.other.message, sizeof finding.other.message, "%s", other_message);
    report_finding(&finding);
}

static bool is_being_written(const struct piece *piece)
{
    return piece->copy && piece->signalled->awaited <= piece->phase;
}

/* Two copies to one piece do harm only if it is read. CUTLASS prefetches into a buffer that is not.
 */
static void judge_read(const struct access *a, uint32_t lane, const struct ptx_insn *insn,
                       const struct piece *piece)
{
    if (is_being_written(piece))
        report_use(a, lane, insn, piece->copy,
                   "this read of shared memory does not wait for an asynchronous copy to it",
                   "the copy starts here");
    if (piece->overtaken)
        report_use(
            a, lane, piece->copy, piece->overtaken,
            "this copy to shared memory does not wait for an earlier one, and either may be read",
            "the earlier copy starts here");
    if (uses_proxy(insn) && piece->write && piece->fences == a->watch->pipeline->fences)
        report_use(
            a, lane, insn, piece->write,
            "this read of shared memory is asynchronous, and needs a fence.proxy.async before it",
            "the write that it may not see is here");
}

static void judge_write(const struct access *a, uint32_t lane, const struct ptx_insn *insn,
                        const struct piece *piece)
{
    if (is_being_written(piece) && !(uses_proxy(insn) && a->kind == JIT_STORE))
        report_use(a, lane, insn, piece->copy,
                   "this write of shared memory does not wait for an asynchronous copy to it",
                   "the copy starts here");
    if (piece->read && piece->reader->done < piece->group)
        report_use(
            a, lane, insn, piece->read,
            is_product(piece->read)
                ? "this write of shared memory does not wait for a wgmma that reads it"
                : "this write of shared memory does not wait for an asynchronous copy from it",
            "the read starts here");
}

static void start_read(const struct access *a, uint32_t lane, const struct ptx_insn *insn,
                       struct piece *piece)
{
    struct pipeline_warp *own = own_of(a->warp);
    if (is_product(insn)) {
        piece->reader = &(own - a->warp->index % WARPGROUP_WARPS)->products;
        piece->group = own->products.committed + 1;
        piece->read = insn;
    } else if (ptx_has(insn, MOD_BULK_GROUP)) {
        piece->reader = &own->stores[lane];
        piece->group = own->stores[lane].committed + 1;
        piece->read = insn;
    }
}

/* The mbarrier is in the block that gets the copy. */
static void start_write(const struct access *a, uint32_t lane, const struct ptx_insn *insn,
                        struct piece *piece)
{
    uint64_t named = own_of(a->warp)->mbarriers[lane];
    if (!named)
        return; /* the copy's address is being checked, and it has yet to start */
    uint64_t base = (uintptr_t)a->warp->block->shared;
    uint64_t window = a->addresses[lane] - (a->addresses[lane] - base) % JIT_SHARED_WINDOW;
    struct phases *phases = phases_at(a->warp, window + (named - base) % JIT_SHARED_WINDOW);
    piece->overtaken = is_being_written(piece) ? piece->copy : NULL;
    phases->last_copy = piece->copy = insn;
    piece->signalled = phases;
    piece->phase = phases->ended;
    piece->write = NULL;
}

void pipeline_access(const struct access *a, uint32_t lanes)
{
    const struct ptx_insn *insn = insn_at(module_of(a->warp), a->site);
    bool is_proxy = uses_proxy(insn);
    bool is_mbarrier = a->kind == JIT_ATOMIC && a->bytes == sizeof(struct mbarrier) &&
                       (insn->access == PTX_ACCESS_MBARRIER || insn->async);
    FOREACH_BIT (lane, lanes) {
        if (is_mbarrier) {
            name_mbarrier(a, lane, insn);
            continue;
        }
        struct piece *piece = piece_at(a->warp, a->addresses[lane]);
        (a->kind == JIT_LOAD ? judge_read : judge_write)(a, lane, insn, piece);
        if (is_proxy && a->kind == JIT_LOAD) {
            start_read(a, lane, insn, piece);
        } else if (is_proxy && a->kind == JIT_STORE) {
            start_write(a, lane, insn, piece);
        } else if (a->kind != JIT_LOAD) {
            /* Triton and CUTLASS let `wgmma` read what `cp.async` has written without a fence. */
            piece->write = insn->async ? NULL : insn;
            piece->overtaken = NULL;
            piece->fences = a->watch->pipeline->fences;
        }
    }
}

/* ---- Groups and fences ---- */

static void wait_for(struct groups *groups, uint32_t committed, uint64_t spared)
{
    if (committed > spared)
        groups->done = MAX(groups->done, committed - (uint32_t)spared);
}

void pipeline_before(const struct jit_warp *warp, uint32_t active, const struct ptx_insn *insn,
                     const struct jit_lanes *in)
{
    struct pipeline_warp *own = own_of(warp);
    if (insn->access == PTX_ACCESS_FENCE)
        watch_of(warp)->pipeline->fences +=
            (insn->async || ptx_has(insn, MOD_ASYNC_GENERIC)) && insn->space != PTX_GLOBAL;
    else if (insn->op == OP_WGMMA_COMMIT)
        own->products.committed++;
    else if (insn->op == OP_WGMMA_WAIT)
        wait_for(&(own - warp->index % WARPGROUP_WARPS)->products, own->products.committed,
                 (uint32_t)in->lane[__builtin_ctz(active)]);
    FOREACH_BIT (lane, ptx_has(insn, MOD_BULK) ? active : 0) {
        struct groups *stores = &own->stores[lane];
        own->mbarriers[lane] = 0;
        stores->committed += insn->op == OP_CP_COMMIT;
        if (insn->op == OP_CP_WAIT)
            wait_for(stores, stores->committed, (uint32_t)in->lane[lane]);
    }
}
