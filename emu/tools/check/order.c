/* Works out which kernels, copies and fills nothing orders, from streams, events and what the host
 * has waited for. All host threads count as one, which knows what any of them has seen. */
#include "emu/tools/check/check.h"

#include "emu/device/module.h"
#include "emu/tools/own.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_REMEMBERED = 1024, SPARE_ACTORS = 1 << 20 };

/* The first `count` operations of a stream. */
struct clock_entry {
    struct stream_clock *clock;
    uint64_t count;
};

/* What the next operation of a stream comes after. It outlives the stream. */
struct stream_clock {
    uint64_t seen;   /* by the host */
    uint64_t marked; /* see mark_entries */
    struct clock_entry *after;
    uint32_t after_count;
};

static TAILQ_HEAD(work_list, work) started = TAILQ_HEAD_INITIALIZER(started);
static uint32_t started_count;
static _Atomic uint32_t next_actor = 1;
static uint64_t step;
static unsigned unstarted, running, may_wait_for_host;
/* The legacy stream comes after all of these, and they after it. */
static struct stream_clock blocking_streams, legacy_streams;
static struct emu_point latest;

/* The program's streams, with the legacy ones among the blocking. */
static struct {
    unsigned blocking, others;
    const struct emu_context *context;
    bool in_several_contexts;
} streams;

void order_stream_created(const struct emu_stream *stream)
{
    streams.in_several_contexts =
        streams.blocking && (streams.in_several_contexts || stream->context != streams.context);
    streams.context = stream->context;
    ++*(stream->blocking ? &streams.blocking : &streams.others);
}

void order_stream_destroyed(const struct emu_stream *stream)
{
    --*(stream->blocking ? &streams.blocking : &streams.others);
}

/* Whether all streams that there are now wait for this one, and it for them. */
static bool runs_alone(const struct emu_stream *stream)
{
    return !streams.others && !streams.in_several_contexts && stream->handle &&
           (stream == stream->context->legacy_stream || streams.blocking == 2);
}

static struct stream_clock *clock_of(struct emu_stream *stream)
{
    static struct stream_clock shared;
    if (!stream->watch)
        stream->watch = check_allocate(1, sizeof shared);
    return stream->watch ? stream->watch : &shared;
}

/* Lets each stream's entry be found without a search. The caller clears the marks. */
static void mark_entries(const struct clock_entry *entries, uint32_t count)
{
    for (const struct clock_entry *entry = entries; entry < entries + count; entry++)
        if (entry->count > entry->clock->marked)
            entry->clock->marked = entry->count;
}

/* Adds the entries to a vector clock, in time linear in both. Also drops those that the host has
 * seen, since all later work comes after them anyway. */
static void merge(struct stream_clock *clock, const struct clock_entry *entries, uint32_t count)
{
    uint32_t total = clock->after_count + count;
    struct clock_entry *all = count ? reallocarray(clock->after, total, sizeof *all) : NULL;
    if (!all)
        return;
    memcpy(all + clock->after_count, entries, count * sizeof *all);
    mark_entries(all, total);
    clock->after = all;
    clock->after_count = 0;
    for (uint32_t i = 0; i < total; i++) {
        struct stream_clock *other = all[i].clock;
        if (other->marked > other->seen)
            all[clock->after_count++] = (struct clock_entry){other, other->marked};
        other->marked = 0;
    }
}

static void put_after_all(struct stream_clock *clock, const struct stream_clock *other)
{
    if (other != clock)
        merge(clock, other->after, other->after_count);
}

/* The point may lie before the end of its stream. */
static void put_after_point(struct stream_clock *clock, struct emu_point point)
{
    struct stream_clock *other = clock_of(point.stream);
    for (uint32_t i = 0; i < other->after_count && other != clock; i++) {
        struct clock_entry *own = &other->after[i];
        if (own->clock != other)
            continue;
        uint64_t end = own->count;
        own->count = point.count;
        put_after_all(clock, other);
        own->count = end;
        return;
    }
    put_after_all(clock, other);
}

static void follow_legacy_rules(struct emu_stream *stream)
{
    if (stream->blocking || stream == stream->context->legacy_stream)
        put_after_all(clock_of(stream), stream == stream->context->legacy_stream ? &blocking_streams
                                                                                 : &legacy_streams);
}

static bool may_wait(const struct emu_task *task)
{
    enum emu_op_kind kind = task->op.kind;
    return kind == EMU_OP_HOST || kind == EMU_OP_ACTION ||
           (kind == EMU_OP_LIBRARY_CALL && task->op.call->waits) ||
           (kind == EMU_OP_KERNEL && task->op.launch.code->facts.polls);
}

static struct work *create_work(struct emu_task *task, struct stream_clock *clock)
{
    struct work *work = check_allocate(1, sizeof *work);
    struct clock_entry *after = check_allocate(clock->after_count, sizeof *after);
    if (!work || !after) {
        free(work);
        free(after);
        return NULL;
    }
    *work = (struct work){.references = 1,
                          .kind = task->op.kind,
                          .clock = clock,
                          .count = task->stream->queued,
                          .serial = task->serial,
                          .context = task->stream->context,
                          .after = after,
                          .is_body = task->stream->context->queuing_bodies > 0,
                          .after_count = clock->after_count,
                          .queued_at = ++step,
                          .queued_by = report_caller()};
    memcpy(after, clock->after, clock->after_count * sizeof *after);
    if (work->kind == EMU_OP_KERNEL) {
        work->kernel = task->op.launch.kernel;
        emu_module_retain(work->kernel->module);
        work->is_frameworks = !kernel_is_users(work->kernel);
    }
    if (work->kind == EMU_OP_LIBRARY_CALL)
        work->routine = task->op.call->name;
    unstarted++;
    return work;
}

const char *work_name(const struct work *work)
{
    return work->kernel ? work->kernel->entry->name : work->routine;
}

void order_queued(struct emu_task *task)
{
    struct emu_stream *stream = task->stream;
    struct stream_clock *clock = clock_of(stream);
    const struct emu_op *op = &task->op;
    record_settle();
    follow_legacy_rules(stream);
    if (op->kind == EMU_OP_WAIT_POINT && op->point.stream)
        put_after_point(clock, op->point);
    merge(clock, &(struct clock_entry){clock, stream->queued}, 1);
    if (stream->blocking || stream == stream->context->legacy_stream)
        put_after_all(
            stream == stream->context->legacy_stream ? &legacy_streams : &blocking_streams, clock);
    may_wait_for_host += may_wait(task);
    if (op->kind == EMU_OP_KERNEL || op->kind == EMU_OP_COPY || op->kind == EMU_OP_FILL ||
        op->kind == EMU_OP_FREE || op->kind == EMU_OP_LIBRARY_CALL)
        task->watch = create_work(task, clock);
    if (latest.stream)
        emu_stream_release(latest.stream);
    emu_stream_retain(stream);
    latest = emu_stream_end(stream);
}

static void drop_actors(struct work *work)
{
    check_unreserve(work->releases, work->actor_count * sizeof *work->releases);
    work->releases = NULL;
    work->actor_count = 0;
}

static void release_work(struct work *work)
{
    if (--work->references)
        return;
    if (work->kernel)
        emu_module_release(work->kernel->module);
    free(work->after);
    drop_actors(work);
    free((void *)work->sites);
    free(work);
}

/* Needs the work's entries marked. */
static bool comes_after(const struct work *work, const struct work *earlier)
{
    return (earlier->seen_at && earlier->seen_at < work->queued_at) ||
           earlier->clock->marked >= earlier->count;
}

static void add_concurrent(struct work *work, struct work *other)
{
    if (work->ended || work->concurrent_count == CHECK_CONCURRENT)
        return;
    other->references++;
    if (other->actor_count && other->first_actor < work->oldest_actor)
        work->oldest_actor = other->first_actor;
    work->concurrent[work->concurrent_count] = other;
    work->concurrent_count++;
}

static void find_concurrent(struct work *work)
{
    struct work *other = NULL;
    mark_entries(work->after, work->after_count);
    TAILQ_FOREACH_REVERSE (other, &started, work_list, link) {
        if (!comes_after(work, other) && !work->is_body && !other->is_body) {
            add_concurrent(work, other);
            add_concurrent(other, work);
        }
    }
    for (uint32_t i = 0; i < work->after_count; i++)
        work->after[i].clock->marked = 0;
}

static void forget_old_work(void)
{
    for (struct work *work = TAILQ_FIRST(&started), *next; work; work = next) {
        next = TAILQ_NEXT(work, link);
        if (!work->ended || !(started_count > MOST_REMEMBERED || (work->seen_at && !unstarted)))
            return;
        TAILQ_REMOVE(&started, work, link);
        started_count--;
        release_work(work);
    }
}

uint32_t order_take_actors(uint32_t count)
{
    uint32_t first = next_actor;
    while (count <= CHECK_ACTORS - first)
        if (atomic_compare_exchange_weak(&next_actor, &first, first + count))
            return first;
    return 0;
}

void order_give_up(const struct work *work)
{
    static atomic_bool said;
    if (CHECKS_RACES() && !atomic_exchange(&said, true))
        failure_report("cannot check %s for races: the device has not been idle for too long; "
                       "synchronize it now and then, or name other kinds with --only",
                       work_name(work) ?: "a copy");
}

static void forget_all_history(void)
{
    next_actor = 1;
    time_forget();
    for (struct record *record = record_first(); record; record = LIST_NEXT(record, link)) {
        struct shadow *shadow = &record->shadow;
        check_clear(shadow->history, history_cells(shadow->size) * sizeof(union cell));
        shadow->latest_reader = 0;
    }
    struct work *work = NULL;
    TAILQ_FOREACH (work, &started, link)
        drop_actors(work);
}

/* Work takes at most half of the numbers that are left, so that some remain for what runs beside
 * it. If that is too few, its clusters take them in a cycle, and two that get the same actors pass
 * for one. The cycle's length is odd, since clusters that share data are mostly a round number
 * apart. */
static void number_actors(struct work *work, uint64_t clusters, uint32_t each)
{
    uint32_t left = CHECK_ACTORS - next_actor;
    if (!running && left < CHECK_ACTORS / 2 && (left < SPARE_ACTORS || clusters > left / 2 / each))
        forget_all_history();
    uint32_t room = (CHECK_ACTORS - next_actor) / 2 / each;
    work->shares_actors = clusters > room;
    uint32_t count = (work->shares_actors && room ? (room - 1) | 1 : (uint32_t)clusters) * each;
    work->oldest_actor = work->first_actor = room ? order_take_actors(count) : 0;
    if (work->first_actor)
        work->actor_count = count;
    else
        order_give_up(work);
}

static void start_kernel(struct work *work, const struct emu_launch *launch)
{
    const uint32_t *size = launch->block_dim;
    work->warps_per_block = warps_for(size[0] * size[1] * size[2]);
    if (!work->is_frameworks)
        record_arguments(launch);
    if (!CHECKS_RACES())
        return;
    uint64_t blocks = 1;
    uint32_t in_cluster = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        blocks *= launch->grid_dim[axis];
        in_cluster *= launch->cluster_dim[axis] ? launch->cluster_dim[axis] : 1;
    }
    number_actors(work, blocks / in_cluster, in_cluster * work->warps_per_block);
    work->releases = check_reserve(work->actor_count * sizeof *work->releases);
    work->sites = (_Atomic jit_site *)check_allocate(CHECK_SITES, sizeof *work->sites);
}

/* A graph's memory comes back at its next launch. */
static void start_free(struct work *work, const struct emu_allocation *allocation)
{
    struct record *record = allocation->watch;
    if (!record || allocation->graph_memory)
        return;
    if (record->shadow.history && work->concurrent_count)
        race_transfer(work, record, record->shadow.base, record->shadow.size, true);
    record->freed = true;
}

void order_started(struct emu_task *task)
{
    struct work *work = task->watch;
    sync_note_progress();
    /* A host function may tell the program's threads how far its stream is. */
    if (task->op.kind == EMU_OP_HOST)
        order_host_saw(task->stream->context,
                       (struct emu_point){task->stream, task->stream->ended});
    if (!work)
        return;
    if (work->kind == EMU_OP_KERNEL)
        start_kernel(work, &task->op.launch);
    else
        number_actors(work, 1, 1);
    find_concurrent(work);
    if (work->kind == EMU_OP_KERNEL && !work->concurrent_count && runs_alone(task->stream))
        ranges_mark_outputs(work, &task->op.launch);
    TAILQ_INSERT_TAIL(&started, work, link);
    started_count++;
    unstarted--;
    running++;
    if (work->kind == EMU_OP_FREE)
        start_free(work, task->op.allocation);
    else if (!work_name(work) && task->stream->context->fault == ST_OK)
        record_transfer(&task->op, work);
}

void order_ended(struct emu_task *task)
{
    struct work *work = task->watch;
    may_wait_for_host -= may_wait(task);
    sync_note_progress();
    if (!work)
        return;
    work->ended = true;
    work->seen_at = work->is_body ? ++step : work->seen_at;
    running--;
    while (work->concurrent_count)
        release_work(work->concurrent[--work->concurrent_count]);
    forget_old_work();
}

void order_host_saw(struct emu_context *context, struct emu_point point)
{
    if (point.stream) {
        struct stream_clock *clock = clock_of(point.stream);
        if (point.count == point.stream->queued)
            follow_legacy_rules(point.stream);
        for (uint32_t i = 0; i < clock->after_count; i++) {
            struct clock_entry entry = clock->after[i].clock == clock
                                           ? (struct clock_entry){clock, point.count}
                                           : clock->after[i];
            entry.clock->seen = entry.count > entry.clock->seen ? entry.count : entry.clock->seen;
        }
    }
    struct work *work = NULL;
    TAILQ_FOREACH (work, &started, link) {
        if (!point.stream && work->context == context && work->serial <= point.count &&
            work->clock->seen < work->count)
            work->clock->seen = work->count;
        if (!work->seen_at && work->count <= work->clock->seen)
            work->seen_at = ++step;
    }
    forget_old_work();
    pages_lift_seen();
}

struct work *order_unseen(uint32_t actor)
{
    struct work *work = NULL;
    TAILQ_FOREACH (work, &started, link)
        if (!work->seen_at && (!actor || work_has_actor(work, actor)))
            return work;
    return NULL;
}

struct work *order_work_of(uint32_t actor)
{
    struct work *work = TAILQ_LAST(&started, work_list);
    /* Most are too old. Numbers rise along the list, unless they have run out and restarted. */
    if (work && actor < TAILQ_FIRST(&started)->first_actor &&
        TAILQ_FIRST(&started)->first_actor <= work->first_actor)
        return NULL;
    while (work && !work_has_actor(work, actor))
        work = TAILQ_PREV(work, work_list, link);
    return work;
}

bool order_is_idle(void)
{
    return !running && !unstarted && !may_wait_for_host;
}

void order_drain(void)
{
    EMU_ASSERT_LOCKED();
    if (latest.stream && !may_wait_for_host && !emu_in_host_call())
        emu_point_wait(latest);
}
