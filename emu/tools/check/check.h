/* The checkers behind `hostwarp check`. They watch the device as its observer. */
#ifndef HOSTWARP_EMU_TOOLS_CHECK_CHECK_H
#define HOSTWARP_EMU_TOOLS_CHECK_CHECK_H

#include "base/finding.h"
#include "emu/exec/site.h"
#include "emu/observer.h"
#include "emu/stream/task.h"
#include "emu/tools/check/lanes.h"

enum {
    CHECK_WORD = 4,
    CHECK_PAGE = 4096,
    CHECK_SITES = 2048,
    CHECK_CONCURRENT = 64,
    CHECK_COPIES = 256
};

extern uint32_t check_kinds;
#define CHECKS(kind) (check_kinds >> FINDING_##kind & 1)
#define CHECKS_RACES() (CHECKS(RACE_SHARED) || CHECKS(RACE_GLOBAL) || CHECKS(RACE_STREAM))

/* One access to one word. An actor is a warp, or a whole copy, fill or library's call, numbered
 * from 1 through all launches. Time is its cluster's, which stands still between synchronizing
 * instructions. */
union cell {
    struct {
        uint64_t actor : 27, lane : 5, bytes : 4, strong : 1, site : 11;
        uint64_t time : 16; /* see time.c */
    };
    uint64_t bits;
};
enum { CHECK_ACTORS = 1 << 27, CHECK_ERA = 1 << 16 };

/* What a cell's actor and time stand for. */
struct moment {
    uint32_t actor;
    uint64_t time;
};

/* A word's history: its last write, its last read, and the last read by another thread. Shared
 * memory has one more part, for the asynchronous copy that is yet to write the word. */
enum { LAST_WRITE, LAST_READ, OTHER_READ, HISTORY_LENGTH, IN_FLIGHT = HISTORY_LENGTH };

/* What is known of a stretch of memory. Either array may be NULL. */
struct shadow {
    uintptr_t base;
    size_t size;
    const char *variable;          /* its symbol, in shared memory */
    uint8_t *written;              /* 1 for each byte that has a value */
    _Atomic size_t written_prefix; /* at least this many of those at the start are 1 */
    _Atomic bool ever_written;
    union cell *history; /* each part of it for all words, and then the next */
    /* In global memory: no work with a higher first actor is in the parts for reads. */
    _Atomic uint32_t latest_reader;
    /* In shared memory, for each part: bit n % 64 is set if the nth 128 bytes may have a cell from
     * after the barrier at `recent_since`. */
    uint64_t recent_lines[HISTORY_LENGTH], recent_since;
};

static inline size_t history_cells(size_t bytes)
{
    return HISTORY_LENGTH * (bytes / CHECK_WORD + 1);
}

static inline size_t shared_history_cells(size_t bytes)
{
    return (IN_FLIGHT + 1) * (bytes / CHECK_WORD + 1);
}

static inline union cell *history_at(const struct shadow *shadow, unsigned part, size_t offset)
{
    return shadow->history + part * (shadow->size / CHECK_WORD + 1) + offset / CHECK_WORD;
}

/* A place in the program's own code, then the places that have called it. */
enum { CHECK_CALLERS = 5 };
struct callers {
    const void *code[CHECK_CALLERS];
    const char *script_line, *test; /* see callers.c; either may be NULL */
};

/* An allocation. The record outlives it, to explain a later access. */
struct record {
    struct shadow shadow;
    enum emu_memory_kind kind;
    const struct emu_device *device;
    struct emu_allocation *allocation; /* until it is released */
    bool settled, internal;            /* the second is known once its maker's call has gone on */
    _Atomic bool all_written;
    _Atomic bool given_to_user; /* a kernel of the user's has had a pointer into it */
    _Atomic bool freed, hidden; /* `hidden` from the host, by its pages' protection */
    /* What the device has used since it was last hidden; the last is 0 for nothing. */
    _Atomic uintptr_t first_touched, last_touched;
    struct guards *guards; /* of pinned or managed memory; see pages.c */
    uint64_t output_of;    /* the `queued_at` of the last kernel that was known to write to it */
    const struct callers *allocated_by;
    LIST_ENTRY(record) link;
};

/* The addresses of atomics and flags are hashed to channels, and a set of them is a word. */
enum { CHECK_CHANNELS = 64 };

/* What a warp has made visible to other clusters with its fences. */
struct release {
    uint64_t far;       /* a time */
    uint64_t block_far; /* of a block's first warp: what any of them has passed on for the block */
    uint32_t first, block_first; /* the launch's count of releases at the first of each */
    uint64_t channels; /* of a cluster's first warp: those that any of its warps has written */
};

struct stream_clock;

/* A kernel, copy, fill or library's call. */
struct work {
    unsigned references;
    enum emu_op_kind kind;
    struct emu_kernel *kernel;
    const char *routine; /* of a library */
    bool is_frameworks;  /* a kernel that the user has not written; see report.c */
    const struct callers *queued_by;
    uint32_t first_actor, actor_count, warps_per_block;
    bool shares_actors; /* it has more warps than actors, which its clusters take in a cycle */
    bool names_its_outputs, writes_variables; /* see ranges.c */
    struct stream_clock *clock;
    uint64_t count, serial; /* its place in its stream, and in its context */
    struct emu_context *context;
    struct clock_entry *after; /* what it is queued behind, that the host had not seen */
    uint32_t after_count;
    uint64_t queued_at, seen_at; /* in the host's steps; 0 if the host has yet to see it end */
    bool ended;
    bool is_body; /* of a graph's conditional node; it races with nothing */
    /* Work that nothing orders with it. */
    struct work *concurrent[CHECK_CONCURRENT];
    _Atomic uint32_t concurrent_count;
    _Atomic uint32_t oldest_actor; /* of this work and of what is concurrent */
    _Atomic uint32_t release_count;
    _Atomic uint64_t relayed[CHECK_CHANNELS]; /* what the writers of each had heard from */
    struct release *releases;                 /* by actor */
    _Atomic jit_site *sites;                  /* each plus one, by a cell's `site` */
    TAILQ_ENTRY(work) link;
};

/* Its kernel's or its routine's, or NULL. */
const char *work_name(const struct work *work);

static inline bool work_has_actor(const struct work *work, uint32_t actor)
{
    return actor - work->first_actor < work->actor_count;
}

/* The words of shared memory that asynchronous copies are yet to write. */
struct async_list {
    struct async_word *words;
    uint32_t count, capacity;
};

struct warp_watch {
    uint32_t actor;
    uint32_t at_barrier;   /* lanes that wait at the block's barrier */
    uint32_t barrier_name; /* plus one if it is a named barrier, to which not all need come */
    uint32_t acquired;     /* the count of releases at its last acquire */
    uint64_t all_met;      /* when its lanes last met */
    uint64_t released;     /* when it last made its accesses visible to its cluster */
    bool some_met;
    uint32_t gathered;  /* lanes that have come to a collective which none has left yet */
    uint64_t polled[7]; /* hashes of what its recent polls have read */
    /* The rest is not cleared when a block starts. */
    struct async_list copies;
    uint32_t commits[JIT_LANES];        /* of groups of those copies */
    uint32_t undefined[CHECK_COPIES];   /* lanes, by JIT_ACCESS_COPY */
    uint32_t members[JIT_LANES];        /* of each lane's collective */
    uint8_t sources[JIT_LANES];         /* of each lane's shuffle */
    uint32_t absent[JIT_LANES];         /* the members that did not come */
    uint64_t met[JIT_LANES][JIT_LANES]; /* if some_met: when two lanes last met */
};

struct block_watch {
    struct cluster_watch *cluster;
    struct warp_watch *warps;
    struct shared_variable *variables;
    uint64_t barrier_time, released;
    uint32_t acquired;
    jit_site waiting_site; /* plus one, while threads wait there for the whole block */
    jit_site barrier_site; /* the same, if all of them must come to that very instruction */
    uint32_t barrier_thread;
    /* The last access in the kernel's tail since the last barrier, and one by threads that have
     * since missed a barrier. All sites are plus one. */
    jit_site tail_site, early_site, missed_barrier;
    uint32_t tail_thread, early_thread;
};

struct shared_variable {
    struct shadow shadow;
    const struct ptx_variable *ptx; /* NULL for the memory that the card reserves */
};

struct room {
    uint32_t blocks, warps, variables, ranges;
    size_t shared_bytes;
};

struct cluster_watch {
    uint64_t launch;   /* its id */
    struct work *work; /* NULL if races are not looked for, as in a kernel's child grids */
    uint64_t time;
    uint32_t first_actor, actor_count, warps_per_block;
    uint32_t renewed_by;      /* what a new cell adds to its warp's actor; see time.c */
    uint64_t cycle;           /* of the actors, if the work shares them */
    bool waited_apart;        /* at different barriers, so JIT_ACCESS_RACE_FREE no longer holds */
    bool trusts_recent_lines; /* no other block and no asynchronous copy uses shared memory */
    const struct emu_device *device;
    const struct record *constants; /* the module's, or NULL */
    struct record *recent;
    const struct record *reachable; /* of another device, and last found to be enabled */
    uint32_t words_in_flight;       /* in the warps' lists of copies */
    struct pipeline *pipeline;      /* NULL unless the kernel has a bulk copy or a `wgmma` */
    jit_site products_seen[61];     /* each plus one; see registers.c */
    uint32_t idle_polls;
    uint64_t channels_read, channels_heard; /* the second includes what those relay */
    bool holds_undefined;                   /* some warp's `undefined` may not be all 0 */
    struct room room;
    struct block_watch *blocks;
    struct warp_watch *warps;
    struct shared_variable *variables; /* `variable_count` for each block */
    uint32_t variable_count;
    uint8_t *written; /* their shadows lie in these two */
    union cell *history;
    bool grants_ranges;
    struct jit_valid_range *valid_ranges;
    uint32_t *block_ranges; /* those of them that end with the block */
    bool *is_block_range;
    uint32_t range_count, block_range_count, remembered_reads;
};

/* A warp's access, as the checkers pass it on. */
struct access {
    struct jit_warp *warp;
    struct cluster_watch *watch;
    struct warp_watch *own;
    jit_site site;
    uint32_t active, flags;
    enum jit_access_kind kind;
    unsigned bytes;
    const uint64_t *addresses;
    const struct jit_runs *runs; /* or NULL */
    struct layout layout;
};

/* Whether the race detector takes the access. */
static inline bool is_remembered(const struct access *a, const struct shadow *shadow)
{
    return shadow->history && a->watch->work &&
           (!(a->flags & JIT_ACCESS_RACE_FREE) || a->watch->waited_apart);
}

/* NULL if there was no memory for it. The two below are then not to be called. */
static inline struct block_watch *block_watch_of(const struct jit_warp *warp)
{
    return ((const struct block *)warp->block)->watch;
}

static inline struct cluster_watch *watch_of(const struct jit_warp *warp)
{
    return block_watch_of(warp)->cluster;
}

/* A straight kernel runs all of a block's warps in one `struct warp`, so only the index tells. */
static inline struct warp_watch *warp_watch_of(const struct jit_warp *warp)
{
    return &block_watch_of(warp)->warps[warp->index];
}

/* It has no addresses yet. */
static inline struct access access_for(struct jit_warp *warp, uint32_t active, jit_site site,
                                       uint32_t flags, const struct jit_runs *runs)
{
    return (struct access){.warp = warp,
                           .watch = watch_of(warp),
                           .own = warp_watch_of(warp),
                           .site = site,
                           .active = active,
                           .flags = flags,
                           .kind = JIT_ACCESS_KIND_OF(flags),
                           .bytes = JIT_ACCESS_BYTES_OF(flags),
                           .runs = runs};
}

/* ---- setup.c ---- */

/* Becomes the observer if the environment asks for it. */
void check_start(void);
/* Zeroed. Without memory the checks cannot go on, which this says once. */
void *check_allocate(size_t count, size_t size);
/* The same for memory of which little may ever be touched. Only check_unreserve frees it. */
void *check_reserve(size_t bytes);
void check_unreserve(void *memory, size_t bytes);
/* Makes such memory zero again, without touching it if it is large. */
void check_clear(void *memory, size_t bytes);

/* ---- report.c ---- */

struct place {
    char message[320];
    const struct ptx_insn *insn;
    const struct callers *host_code;
};

struct finding {
    enum finding_kind kind;
    const struct jit_warp *warp; /* or NULL */
    uint32_t lane;
    const char *kernel; /* if there is no warp */
    struct place at, other;
    const struct record *record; /* or NULL */
    uint64_t aliases;            /* of a race: see report_aliases */
    const char *variable;        /* the shadow's */
};

bool report_open(const char *path, const char *rules_path);
/* Whether the user will see a finding there: its kind is wanted, and no rule suppresses it. */
bool report_is_shown(enum finding_kind kind, const struct jit_warp *warp, jit_site site);
bool runs_frameworks_kernel(const struct jit_warp *warp);
/* A bit for each of the kernel's parameters that points into the allocation, if there are several
 * and all point to one address, as in an algorithm that works in place. Otherwise 0. */
uint64_t report_aliases(const struct jit_warp *warp, const struct record *record);
/* Whether the kind is wanted, and has not been reported for this pair of places. */
bool report_is_new(enum finding_kind kind, const void *place, const void *other);
/* Makes every finding new again. */
void report_forget(void);
void report_finding(const struct finding *finding);
void report_at(enum finding_kind kind, const struct jit_warp *warp, uint32_t lane, jit_site site,
               const struct record *record, const char *format, ...)
    __attribute__((format(printf, 6, 7)));

/* ---- callers.c ---- */

/* The name of the innermost caller's file, if that is a Python framework's; otherwise NULL. */
const char *callers_framework(const struct callers *callers);
/* We move PyTorch from its own pool to cudaMallocAsync, where it aborts if a free fails. One would
 * for a tensor that outlives its stream, or that was made for a graph that is never launched. */
bool callers_free_for_pytorch(void);
void callers_call_coming(const char *name);
void callers_call_ended(void);
extern const char *_Atomic callers_latest_test;
/* Of the call in hand, or of an instruction that has faulted. These need the lock, and may return
 * NULL. */
const struct callers *report_caller(void);
const struct callers *report_instruction(const void *instruction);

/* ---- records.c ---- */

void record_add(struct emu_allocation *allocation);
void record_release(struct emu_allocation *allocation);
/* The record whose memory, or whose surroundings, hold the address. Needs no lock. */
struct record *record_near(uintptr_t address);
/* The same for the heap alone. */
struct record *record_in_heap(uintptr_t address);
struct record *record_first(void);
/* Looks again at the allocations made since the last call. */
void record_settle(void);
/* A kernel of the user's is about to run. */
void record_arguments(const struct emu_launch *launch);
/* A copy or fill is about to run. */
void record_transfer(const struct emu_op *op, struct work *work);

/* ---- operands.c ---- */

void operand_used(struct emu_task *task, const struct library_operand *operand);
void operand_refused(struct emu_task *task, const struct library_operand *operand,
                     enum status fault, const char *why);
void operand_reported(struct emu_task *task, const char *kind, const char *message);

/* ---- cluster.c ---- */

void check_cluster_started(struct cluster *cluster);

/* ---- ranges.c ---- */

/* Follows an access that has missed its range, and lies in the shadow. */
void ranges_grant(const struct access *access, struct shadow *shadow, const struct record *record);
void ranges_forget_all(struct cluster_watch *watch);
void ranges_forget_for_block(struct cluster_watch *watch);
/* For a kernel that is about to start, and beside which nothing can run. */
void ranges_mark_outputs(struct work *work, const struct emu_launch *launch);

/* ---- access.c ---- */

uint32_t check_access(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                      const struct jit_lanes *addresses);
/* `runs` is only for its range, and may be NULL. */
uint32_t check_each_lane(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                         const struct jit_lanes *addresses, const struct jit_runs *runs);

/* ---- runs.c ---- */

uint32_t check_runs(struct jit_warp *warp, uint32_t active, jit_site site, uint32_t access,
                    struct jit_runs *runs);

/* ---- race.c ---- */

/* `record` is NULL for shared memory. */
void race_access(const struct access *access, uint32_t lanes, struct shadow *shadow,
                 const struct record *record);
void race_transfer(struct work *work, struct record *record, uintptr_t address, size_t size,
                   bool writes);
/* Describes the access that a cell stands for. */
void race_describe(const struct work *work, union cell cell, bool wrote, struct place *place);

/* ---- time.c ---- */

struct moment time_of(union cell cell);
/* If it finds no actors, it takes the cluster's work away. */
void time_renew(struct cluster_watch *watch);
/* All history has gone. */
void time_forget(void);

static inline uint64_t time_advance(struct cluster_watch *watch)
{
    if (++watch->time % CHECK_ERA == 0)
        time_renew(watch);
    return watch->time;
}

/* ---- async.c ---- */

/* Follows race_access, in shared memory. */
void async_access(const struct access *access, uint32_t lanes, const struct shadow *shadow);
/* Precedes an instruction with `.async`. */
void async_before(const struct jit_warp *warp, uint32_t active, const struct ptx_insn *insn,
                  const struct jit_lanes *in);
/* Drops the copies that the cluster's last blocks never waited for. */
void async_forget(struct cluster_watch *watch);

/* ---- pipeline.c: but for the first two, these need a `pipeline` ---- */

void pipeline_start_launch(const struct cluster *cluster, struct cluster_watch *watch);
void pipeline_release(struct cluster_watch *watch);
/* A cluster starts. */
void pipeline_forget(struct cluster_watch *watch);
/* Follows race_access, in shared memory. */
void pipeline_access(const struct access *access, uint32_t lanes);
/* Precedes any synchronizing instruction. */
void pipeline_before(const struct jit_warp *warp, uint32_t active, const struct ptx_insn *insn,
                     const struct jit_lanes *in);
void pipeline_mbarrier_tested(const struct jit_warp *warp, uint32_t active,
                              const struct jit_lanes *complete);
/* If a deadlock is at an mbarrier, rewrites its messages to say what the mbarrier lacks. */
void pipeline_explain_wait(struct finding *finding);

/* ---- registers.c ---- */

/* Precedes a `wgmma`. */
void registers_check(const struct jit_warp *warp, jit_site site);

/* ---- sync.c ---- */

void check_event(struct jit_warp *warp, uint32_t active, jit_site site, enum jit_event event,
                 uint32_t count, const struct jit_lanes *in);
bool check_deadlocked(const struct jit_warp *warp, uint32_t lanes, jit_site site, const char *what);
/* Follows an access with JIT_ACCESS_IN_TAIL, and one with JIT_ACCESS_STRONG. */
void sync_tail_access(const struct access *access);
void sync_strong_access(const struct access *access);

extern atomic_bool sync_progressed;

/* Something has happened that might end a wait. */
static inline void sync_note_progress(void)
{
    if (!atomic_load_explicit(&sync_progressed, memory_order_relaxed))
        atomic_store_explicit(&sync_progressed, true, memory_order_relaxed);
}

/* ---- meeting.c ---- */

void meeting_before(const struct jit_warp *warp, uint32_t active, jit_site site,
                    const struct ptx_insn *insn, uint32_t count, const struct jit_lanes *in);
/* `reads` says that it was a shuffle whose result matters. */
void meeting_after(const struct jit_warp *warp, uint32_t active, jit_site site, bool reads);

/* ---- order.c ---- */

void order_stream_created(const struct emu_stream *stream);
void order_stream_destroyed(const struct emu_stream *stream);
void order_queued(struct emu_task *task);
void order_started(struct emu_task *task);
void order_ended(struct emu_task *task);
void order_host_saw(struct emu_context *context, struct emu_point point);
/* The work that an actor belongs to, if the host has not seen it end. Actor 0 means any. */
struct work *order_unseen(uint32_t actor);
/* The same, seen or not, while it is remembered. */
struct work *order_work_of(uint32_t actor);
/* Returns the first of so many new actors, or 0 if they have run out. Needs no lock. */
uint32_t order_take_actors(uint32_t count);
/* Says so, which fails the run. */
void order_give_up(const struct work *work);
bool order_is_idle(void);
/* Lets queued work finish if it cannot be waiting for the host. May unlock. */
void order_drain(void);

/* ---- pages.c ---- */

/* Lets the host go on with an access that has faulted, and is no race. */
void pages_admit(struct record *record, uintptr_t address, bool writes);
/* The device is about to use, or has used, these bytes. */
void pages_note_touch(struct record *record, uintptr_t first, uintptr_t last);
/* Keeps the host from what it must not use. The device is idle. */
void pages_hide(struct record *record, bool any_unseen);
/* The first undoes that until the next pages_hide, and the second until the device's next use. */
void pages_reveal(struct record *record);
void pages_unguard(struct record *record);
/* Lets the host at the memory of all work that it has seen end. */
void pages_lift_seen(void);
/* Passes on each byte that differs from a snapshot, until `is_last` returns true. */
void pages_find_writes(struct record *record,
                       bool (*is_last)(const struct record *record, uintptr_t address));
/* Some work for whose sake pinned or managed pages are protected, or NULL. */
const struct work *pages_protector(const struct record *record);

/* ---- host.c ---- */

void host_launch_failed(enum status status);
void host_call_began(const char *name);
void host_call_ended(const char *name, enum status status);
bool host_faulted(void *address, const void *instruction, bool writes, bool in_kernel);
/* Whether a thread of the program is inside a call, and so may be waiting for the device. */
bool host_is_in_call(void);

#endif
