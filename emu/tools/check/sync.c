/* Follows barriers, fences and atomics: what they order, and how they are misused. */
#include "emu/tools/check/check.h"

#include "emu/device/lock.h"
#include "emu/exec/fault.h"

#include <stdio.h>
#include <sys/param.h>

enum { POLLS_PER_LOOK = 1 << 10 };
/* A wait is a deadlock once nothing at all has changed for this long. */
static const uint64_t patience_ns = 4000000000;

atomic_bool sync_progressed;

/* ---- Releasing and acquiring ---- */

/* A thread passes on its own accesses, and those that a barrier has put before them. */
static void release(const struct jit_warp *warp, bool far)
{
    struct cluster_watch *watch = watch_of(warp);
    struct block_watch *block = block_watch_of(warp);
    struct warp_watch *watched = warp_watch_of(warp);
    watched->released = time_advance(watch);
    block->released = block->barrier_time;
    struct work *work = watch->work;
    if (!far || !work || !work->releases)
        return;
    struct release *own = &work->releases[watched->actor - work->first_actor];
    struct release *first = own - warp->index;
    uint32_t count = ++work->release_count;
    /* A warp that has had the same actor before must not lose its release. */
    own->first = own->first ? own->first : count;
    own->far = MAX(own->far, watched->released);
    first->block_first = first->block_first ? first->block_first : count;
    first->block_far = MAX(first->block_far, block->barrier_time);
}

static void acquire(const struct jit_warp *warp)
{
    struct cluster_watch *watch = watch_of(warp);
    const struct work *work = watch->work;
    if (!work)
        return;
    warp_watch_of(warp)->acquired = work->release_count + 1;
    watch->channels_heard |= watch->channels_read;
    for (uint64_t rest = work->release_count ? watch->channels_read : 0; rest; rest &= rest - 1)
        watch->channels_heard |= work->relayed[__builtin_ctzll(rest)];
}

void sync_strong_access(const struct access *a)
{
    struct cluster_watch *watch = a->watch;
    struct work *work = watch->work;
    if (!work || !work->releases)
        return;
    uint64_t channels = 0;
    FOREACH_BIT (lane, a->active)
        channels |= UINT64_C(1) << (a->addresses[lane] / CHECK_WORD * 0x9e3779b97f4a7c15U >> 58);
    if (a->kind != JIT_STORE)
        watch->channels_read |= channels;
    if (a->kind == JIT_LOAD)
        return;
    work->releases[watch->first_actor - work->first_actor].channels |= channels;
    for (; channels && work->release_count; channels &= channels - 1) {
        _Atomic uint64_t *relayed = &work->relayed[__builtin_ctzll(channels)];
        if (watch->channels_heard & ~*relayed)
            *relayed |= watch->channels_heard;
    }
}

/* ---- Barriers ---- */

static bool is_counted(const struct ptx_insn *insn, uint32_t count)
{
    return count - ptx_has(insn, MOD_RED) > 1;
}

static bool may_be_whole_block(const struct jit_warp *warp, const struct ptx_insn *insn,
                               uint32_t count, uint32_t lane, const struct jit_lanes *in)
{
    return insn->wait == PTX_WAIT_BLOCK && !ptx_has(insn, MOD_ARRIVE) &&
           (!is_counted(insn, count) || in[1].lane[lane] >= cluster_of(warp)->grid->block_threads);
}

/* __syncthreads promises that all threads come to the same instruction. `barrier` need not. */
static void check_convergence(const struct jit_warp *warp, uint32_t lane, jit_site site,
                              const struct ptx_insn *insn)
{
    struct block_watch *block = block_watch_of(warp);
    if (!insn->aligned)
        return;
    if (!block->barrier_site) {
        block->barrier_site = site + 1;
        block->barrier_thread = warp->index * JIT_LANES + lane;
    }
    const struct ptx_insn *other = insn_at(module_of(warp), block->barrier_site - 1);
    if (other == insn || !report_is_new(FINDING_BARRIER_DIVERGENCE, insn, other))
        return;
    struct finding finding = {
        FINDING_BARRIER_DIVERGENCE, warp, lane,
        .at = {"threads of one block wait at different barriers", .insn = insn},
        .other.insn = other};
    (void)snprintf(finding.other.message, sizeof finding.other.message, "thread %u waits here",
                   block->barrier_thread);
    report_finding(&finding);
}

static void wait_apart(struct cluster_watch *watch)
{
    if (!watch->waited_apart)
        ranges_forget_all(watch);
    watch->waited_apart = true;
}

/* At barrier 0, with no count. Mostly others of the block are already there. */
static void arrive(const struct jit_warp *warp, uint32_t active, jit_site site)
{
    struct warp_watch *own = warp_watch_of(warp);
    struct block_watch *block = block_watch_of(warp);
    own->at_barrier |= active;
    own->barrier_name = 0;
    if (block->waiting_site == site + 1)
        return;
    if (block->waiting_site)
        wait_apart(watch_of(warp));
    block->waiting_site = site + 1;
    check_convergence(warp, (uint32_t)__builtin_ctz(active), site, insn_at(module_of(warp), site));
}

/* Threads that have exited need not come to a barrier. But some that have skipped it to run the
 * same code as those that pass it were not leaving. */
void sync_tail_access(const struct access *a)
{
    struct block_watch *block = block_watch_of(a->warp);
    uint32_t lane = (uint32_t)__builtin_ctz(a->active);
    if (block->early_site == a->site + 1)
        report_at(FINDING_BARRIER_DIVERGENCE, a->warp, lane, block->missed_barrier - 1, NULL,
                  "thread %u of this block skips the barrier and goes on", block->early_thread);
    block->tail_site = a->site + 1;
    block->tail_thread = a->warp->index * JIT_LANES + lane;
}

/* The first lanes to get past the barrier find all others still at it. */
static void pass_barrier(const struct jit_warp *warp)
{
    struct block_watch *block = block_watch_of(warp);
    struct warp_watch *first = warp_watch_of(warp) - warp->index;
    block->barrier_time = time_advance(watch_of(warp));
    if (block->tail_site && block->barrier_site && !block->early_site) {
        block->early_site = block->tail_site;
        block->early_thread = block->tail_thread;
        block->missed_barrier = block->barrier_site;
    }
    if (block->tail_site)
        ranges_forget_for_block(watch_of(warp));
    warp->block->waiting_at = warp->block->waiting_warps = 0;
    block->waiting_site = block->barrier_site = block->tail_site = 0;
    for (struct warp_watch *each = first; each < first + watch_of(warp)->warps_per_block; each++) {
        each->at_barrier = 0;
        block->acquired = each->acquired > block->acquired ? each->acquired : block->acquired;
    }
}

/* Some warps may only have arrived at a named barrier, and gone on. It then orders no more than a
 * release by each warp that has come and an acquire by those that have waited. */
static void leave_barrier(const struct jit_warp *warp)
{
    struct cluster_watch *watch = watch_of(warp);
    struct warp_watch *first = warp_watch_of(warp) - warp->index;
    uint32_t name = warp_watch_of(warp)->barrier_name;
    uint32_t waiting = 0;
    for (uint32_t i = 0; name && i < watch->warps_per_block; i++)
        waiting |= (uint32_t)(first[i].at_barrier && first[i].barrier_name == name) << i;
    if (!name || (uint32_t)__builtin_popcount(waiting) == watch->warps_per_block) {
        pass_barrier(warp);
        return;
    }
    release(warp, false);
    FOREACH_BIT (i, waiting) {
        first[i].at_barrier = 0;
        first[i].released = watch->time;
    }
    acquire(warp);
}

/* ---- Deadlocks ---- */

bool check_deadlocked(const struct jit_warp *warp, uint32_t lanes, jit_site site, const char *what)
{
    uint32_t lane = lanes ? (uint32_t)__builtin_ctz(lanes) : 0;
    if (block_watch_of(warp) && (warp_watch_of(warp)->gathered & lanes))
        report_at(FINDING_BAD_MASK, warp, lane, site, NULL,
                  "the mask 0x%08x names lanes that never come",
                  warp_watch_of(warp)->members[lane]);
    struct finding finding = {FINDING_DEADLOCK, warp, lane,
                              .at.insn = insn_at(module_of(warp), site)};
    (void)snprintf(finding.at.message, sizeof finding.at.message, "%s", what);
    if (finding.at.insn && block_watch_of(warp) && watch_of(warp)->pipeline)
        pipeline_explain_wait(&finding);
    if (report_is_new(finding.kind, finding.at.insn, cluster_of(warp)->grid->config.code->kernel))
        report_finding(&finding);
    return CHECKS(DEADLOCK);
}

/* A poll is idle if it reads what it read there the last time. */
static void note_poll(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t count,
                      const struct jit_lanes *in)
{
    static _Atomic uint64_t last_progress;
    struct cluster_watch *watch = watch_of(warp);
    uint64_t *last =
        &warp_watch_of(warp)->polled[(site ^ active) % COUNT_OF(warp_watch_of(warp)->polled)];
    uint64_t results = site;
    for (uint32_t i = 0; i < count; i++)
        FOREACH_BIT (lane, active)
            results = results * 31 + in[i].lane[lane];
    if (*last != results) {
        *last = results;
        sync_note_progress();
        return;
    }
    if (++watch->idle_polls % POLLS_PER_LOOK)
        return;
    uint64_t now = emu_now();
    if (atomic_exchange(&sync_progressed, false) || !host_is_in_call())
        last_progress = now;
    if (now < last_progress + patience_ns)
        return;
    check_deadlocked(warp, active, site,
                     "this loop waits for a change that no thread is left to make");
    grid_fail(cluster_of(warp)->grid, EMU_GRID_TRAP);
    warp_abort(warp);
}

/* ---- Events ---- */

static bool joins_warpgroup(const struct ptx_insn *insn)
{
    return insn->op == OP_WGMMA_FENCE || insn->op == OP_WGMMA_COMMIT;
}

static void before_barrier(const struct jit_warp *warp, uint32_t active, jit_site site,
                           const struct ptx_insn *insn, uint32_t count, const struct jit_lanes *in)
{
    uint32_t lane = (uint32_t)__builtin_ctz(active);
    bool is_first = insn->wait == PTX_WAIT_BLOCK && in[0].lane[lane] == 0;
    if (is_first && !is_counted(insn, count)) {
        arrive(warp, active, site);
        return;
    }
    /* With a count, it may still release threads from a __syncthreads(). */
    if (is_first)
        wait_apart(watch_of(warp));
    if (may_be_whole_block(warp, insn, count, lane, in)) {
        warp_watch_of(warp)->at_barrier |= active;
        warp_watch_of(warp)->barrier_name = (uint32_t)in[0].lane[lane] + 1;
    } else {
        release(warp, false);
    }
}

static void before(const struct jit_warp *warp, uint32_t active, jit_site site,
                   const struct ptx_insn *insn, uint32_t count, const struct jit_lanes *in)
{
    if (watch_of(warp)->pipeline)
        pipeline_before(warp, active, insn, in);
    if (ptx_ops[insn->op].traits & ACCUMULATES)
        registers_check(warp, site);
    if (insn->wait == PTX_WAIT_MEMBERS) {
        meeting_before(warp, active, site, insn, count, in);
    } else if (insn->wait >= PTX_WAIT_BLOCK && !joins_warpgroup(insn)) {
        before_barrier(warp, active, site, insn, count, in);
    } else if (insn->async) {
        async_before(warp, active, insn, in);
        release(warp, false);
    } else if (insn->access == PTX_ACCESS_MBARRIER || joins_warpgroup(insn)) {
        release(warp, false);
    } else if (insn->access == PTX_ACCESS_FENCE || ptx_releases(insn)) {
        release(warp, !ptx_stays_in_cluster(insn));
    }
}

static void after(struct jit_warp *warp, uint32_t active, jit_site site,
                  const struct ptx_insn *insn, uint32_t count, const struct jit_lanes *in)
{
    if (insn->wait == PTX_WAIT_WARP) {
        warp_watch_of(warp)->all_met = time_advance(watch_of(warp));
    } else if (joins_warpgroup(insn)) {
        acquire(warp);
    } else if (insn->wait >= PTX_WAIT_BLOCK) {
        if (warp_watch_of(warp)->at_barrier & active)
            leave_barrier(warp);
        else if (count > 1 || insn->wait == PTX_WAIT_CLUSTER || insn->operand_count > 1 ||
                 warp_watch_of(warp)->barrier_name)
            acquire(warp);
    } else if (insn->async) {
        release(warp, false);
    } else if (count > 0) {
        if (insn->access == PTX_ACCESS_MBARRIER && insn->wait == PTX_WAIT_POLL &&
            watch_of(warp)->pipeline)
            pipeline_mbarrier_tested(warp, active, in);
        acquire(warp);
        if (CHECKS(DEADLOCK))
            note_poll(warp, active, site, count, in);
    } else if (insn->access != PTX_ACCESS_FENCE && insn->wait != PTX_WAIT_POLL) {
        sync_note_progress();
    }
}

__attribute__((noinline)) static void follow(struct jit_warp *warp, uint32_t active, jit_site site,
                                             enum jit_event event, uint32_t count,
                                             const struct jit_lanes *in)
{
    const struct ptx_insn *insn = insn_at(module_of(warp), site);
    if (event == JIT_EVENT_BEFORE_SYNC) {
        before(warp, active, site, insn, count, in);
    } else if (event == JIT_EVENT_AFTER_UPDATE) {
        acquire(warp);
        sync_note_progress();
    } else if (insn->wait == PTX_WAIT_MEMBERS) {
        meeting_after(warp, active, site,
                      event == JIT_EVENT_AFTER_CONSUMED_SYNC && insn->op == OP_SHFL_SYNC);
    } else {
        after(warp, active, site, insn, count, in);
    }
}

void check_event(struct jit_warp *warp, uint32_t active, jit_site site, enum jit_event event,
                 uint32_t count, const struct jit_lanes *in)
{
    if (!block_watch_of(warp))
        return;
    if (event == JIT_EVENT_BEFORE_BARRIER)
        arrive(warp, active, site);
    else if (event != JIT_EVENT_AFTER_BARRIER)
        follow(warp, active, site, event, count, in);
    else if ((warp->block->waiting_warps >> warp->index & 1) ||
             (warp_watch_of(warp)->at_barrier & active))
        pass_barrier(warp);
}
