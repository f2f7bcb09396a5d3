/* Follows `cp.async`, from its start to the wait that ends it. Bulk copies are in pipeline.c.
 *
 * Our copies are done at once, but on a GPU no barrier waits for one. So each word that a copy
 * writes is marked as in flight, and any access to it is a race until the copy has been waited for.
 * The write then counts as made at that moment, so other threads need a barrier after the wait. */
#include "emu/tools/check/check.h"

#include <stdio.h>
#include <stdlib.h>

struct async_word {
    union cell *mark, *last_write;
    uint32_t group; /* how many groups its thread had committed */
};

static bool is_cp_async(const struct ptx_insn *insn)
{
    return insn->op == OP_CP_ASYNC_PLAIN || insn->op == OP_CP_ASYNC_HINTED;
}

static bool append(struct async_list *list, struct async_word word)
{
    if (list->count == list->capacity) {
        uint32_t capacity = 2 * list->capacity + JIT_LANES;
        struct async_word *more = reallocarray(list->words, capacity, sizeof word);
        if (!more)
            return false;
        list->words = more;
        list->capacity = capacity;
    }
    list->words[list->count++] = word;
    return true;
}

/* A word is listed once, so the lists cannot outgrow shared memory. */
static void start_copy(const struct access *a, uint32_t lanes, const struct shadow *shadow,
                       struct async_list *list)
{
    a->watch->trusts_recent_lines = false;
    FOREACH_BIT (lane, lanes) {
        size_t offset = a->addresses[lane] - shadow->base;
        for (size_t at = offset; at < offset + a->bytes; at += CHECK_WORD) {
            struct async_word word = {history_at(shadow, IN_FLIGHT, at),
                                      history_at(shadow, LAST_WRITE, at), a->own->commits[lane]};
            if (word.mark->bits || !append(list, word))
                continue;
            *word.mark = *word.last_write;
            word.mark->lane = lane;
            a->watch->words_in_flight++;
        }
    }
}

static void report_early_use(const struct access *a, uint32_t lane, const struct ptx_insn *insn,
                             union cell mark)
{
    struct finding finding = {FINDING_RACE_SHARED, a->warp, lane, .at.insn = insn};
    race_describe(a->watch->work, mark, true, &finding.other);
    if (!report_is_new(finding.kind, insn, finding.other.insn))
        return;
    (void)snprintf(finding.at.message, sizeof finding.at.message,
                   "this %s of shared memory does not wait for an asynchronous copy to it",
                   a->kind == JIT_LOAD ? "read" : "write");
    report_finding(&finding);
}

void async_access(const struct access *a, uint32_t lanes, const struct shadow *shadow)
{
    if (a->kind != JIT_STORE && !a->watch->words_in_flight)
        return;
    const struct ptx_insn *insn = insn_at(module_of(a->warp), a->site);
    if (is_cp_async(insn)) {
        if (a->kind == JIT_STORE)
            start_copy(a, lanes, shadow, &a->own->copies);
        return;
    }
    FOREACH_BIT (lane, a->watch->words_in_flight ? lanes : 0) {
        size_t offset = a->addresses[lane] - shadow->base;
        for (size_t at = offset; at < offset + a->bytes; at += CHECK_WORD) {
            union cell mark = *history_at(shadow, IN_FLIGHT, at);
            if (mark.bits) {
                report_early_use(a, lane, insn, mark);
                return;
            }
        }
    }
}

static void end_copies(struct cluster_watch *watch, struct async_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        list->words[i].mark->bits = 0;
    watch->words_in_flight -= list->count;
    list->count = 0;
}

/* Ends the lanes' copies in all but their `spared` latest groups, or with -1 the uncommitted too.
 */
static void wait_for_groups(const struct jit_warp *warp, uint32_t lanes, int64_t spared)
{
    struct cluster_watch *watch = watch_of(warp);
    struct warp_watch *own = warp_watch_of(warp);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < own->copies.count; i++) {
        struct async_word word = own->copies.words[i];
        uint32_t lane = word.mark->lane;
        if (!(lanes >> lane & 1) || own->commits[lane] - word.group <= spared) {
            own->copies.words[kept++] = word;
            continue;
        }
        if (word.last_write->bits == word.mark->bits) {
            word.last_write->actor = own->actor + watch->renewed_by;
            word.last_write->time = watch->time % CHECK_ERA;
        }
        word.mark->bits = 0;
        watch->words_in_flight--;
    }
    own->copies.count = kept;
}

void async_before(const struct jit_warp *warp, uint32_t active, const struct ptx_insn *insn,
                  const struct jit_lanes *in)
{
    if (ptx_has(insn, MOD_BULK))
        return;
    /* With cp.async.mbarrier.arrive, whoever waits for that mbarrier acquires the copies. */
    if (insn->op == OP_CP_ARRIVE || insn->op == OP_CP_WAIT_ALL)
        wait_for_groups(warp, active, -1);
    else if (insn->op == OP_CP_WAIT)
        wait_for_groups(warp, active, (uint32_t)in[0].lane[__builtin_ctz(active)]);
    else if (insn->op == OP_CP_COMMIT)
        FOREACH_BIT (lane, active)
            warp_watch_of(warp)->commits[lane]++;
}

void async_forget(struct cluster_watch *watch)
{
    for (uint32_t i = 0; watch->words_in_flight && i < watch->room.warps; i++)
        end_copies(watch, &watch->warps[i].copies);
}
