/* Waking a thread costs more than a short kernel takes, so a brief job wakes nobody:
 * the thread that queued it is likely to wait for it next, and then runs it. In case it does not,
 * one idle worker, the sentinel, looks in at intervals for as long as jobs keep coming. */
#include "emu/stream/workers.h"

#include "base/debug.h"
#include "base/x86/cpu.h"
#include "emu/device/debugging.h"
#include "emu/device/machine.h"
#include "emu/exec/mask.h"
#include "emu/observer.h"
#include "emu/stream/turns.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* Times are in nanoseconds. */
enum {
    GRACE = 4000, /* how long a job that is not urgent is left to the thread that queued it */
    SPIN_TIME = 1000000, /* a core that has slept runs slowly for about as long */
    TICK = 200000,
    QUIET_TICKS = 16,  /* after which the sentinel goes to sleep like the others */
    WAKES_AT_ONCE = 8, /* those who are woken wake the rest */
    BACKLOG = 64,      /* offers behind this many will wait long, so they count as urgent */
    PAUSES_PER_LOOK = 8,
    LOOKS_PER_YIELD = 16,
};
static const uint64_t never = UINT64_MAX;

/* A sleeper's alarm may be posted after its worker has ended, so the record is never freed. The
 * next new worker takes it over. */
struct sleeper {
    sem_t alarm;
    bool woken;
    struct sleeper *next;
};

static TAILQ_HEAD(, emu_job) offers = TAILQ_HEAD_INITIALIZER(offers);
static LIST_HEAD(, emu_job) running;
static uint64_t offer_count;
static int worst_priority; /* no offer has a worse one */
static unsigned limit, spin_limit;
static unsigned started, waking;   /* workers */
static unsigned working, spinning; /* workers and host threads */
static unsigned waiting_hosts;
static struct sleeper *sleepers, *sentinel, *spare_sleepers;
static bool finishing; /* the thread in a job's `finish` sees to new offers itself */
/* The time at which spinning threads should next look at the offers, alone in its cache line. */
static struct {
    _Alignas(64) _Atomic uint64_t time;
} next_look = {UINT64_MAX};
static _Thread_local bool in_job __attribute__((tls_model("initial-exec")));

static void *run_worker(void *sleeper);

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void emu_workers_configure(unsigned threads, unsigned cpus)
{
    limit = threads;
    spin_limit = (unsigned)smaller(threads, cpus);
}

unsigned emu_workers_limit(void)
{
    return limit;
}

static uint64_t ripe_at(const struct emu_job *job)
{
    return job->urgent ? 0 : job->offered_at + GRACE;
}

static bool start_worker(void)
{
    static bool reported;
    if (!spare_sleepers && (spare_sleepers = calloc(1, sizeof *spare_sleepers)))
        sem_init(&spare_sleepers->alarm, 0, 0);
    if (spare_sleepers && emu_machine_start_thread(run_worker, spare_sleepers, "hostwarp")) {
        spare_sleepers = spare_sleepers->next;
        started++;
        return true;
    }
    if (!started && !reported) {
        reported = true;
        hw_message("cannot start a thread: work will only run while the program waits for it");
    }
    return false;
}

static bool wake_one(void)
{
    struct sleeper *sleeper = sleepers;
    if (sleeper) {
        sleepers = sleeper->next;
    } else if (started >= limit || !start_worker()) {
        if (!(sleeper = sentinel))
            return false;
        sentinel = NULL;
    }
    if (sleeper) {
        sleeper->woken = true;
        emu_post_on_unlock(&sleeper->alarm);
    }
    waking++;
    return true;
}

/* A host thread that is not waiting yet has a processor, and may be about to help. */
static unsigned kept_for_host(void)
{
    return waiting_hosts ? 0 : 1;
}

/* Wakes enough workers for every offered job to be taken up. Call it after the offers change. */
static void recruit(void)
{
    EMU_ASSERT_LOCKED();
    uint64_t places = 0, urgent_places = 0, look = never;
    unsigned ahead = 0;
    for (const struct emu_job *job = TAILQ_FIRST(&offers); job && urgent_places < limit;
         job = TAILQ_NEXT(job, link)) {
        places += job->width - job->inside;
        urgent_places += job->urgent || ahead++ >= BACKLOG ? job->width - job->inside : 0;
        look = smaller(look, ripe_at(job));
    }
    if (atomic_load_explicit(&next_look.time, memory_order_relaxed) != look)
        atomic_store_explicit(&next_look.time, look, memory_order_relaxed);
    if (!places || working >= limit)
        return;
    uint64_t wanted = smaller(urgent_places, limit - working - kept_for_host());
    if (!sentinel && wanted < smaller(places, limit - working))
        wanted++;
    for (unsigned i = 0; i < WAKES_AT_ONCE && spinning + waking < wanted && wake_one(); i++)
        ;
}

static void withdraw(struct emu_job *job)
{
    if (job->offered)
        TAILQ_REMOVE(&offers, job, link);
    job->offered = false;
}

void emu_workers_offer(struct emu_job *job)
{
    EMU_ASSERT_LOCKED();
    if (emu_debugging.random_schedule) {
        emu_turns_offer(job);
        return;
    }
    job->offered = true;
    job->urgent = !job->brief;
    job->offered_at = emu_now();
    offer_count++;
    if (TAILQ_EMPTY(&offers) || job->priority > worst_priority)
        worst_priority = job->priority;
    struct emu_job *later = job->priority < worst_priority ? TAILQ_FIRST(&offers) : NULL;
    while (later && later->priority <= job->priority)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, job, link);
    else
        TAILQ_INSERT_TAIL(&offers, job, link);
    for (struct emu_job *other = LIST_FIRST(&running); other;
         other = LIST_NEXT(other, running_link))
        if (other->priority > job->priority && (uint64_t)working + job->width > limit)
            other->make_way = true;
    if (!finishing)
        recruit();
}

void emu_workers_retract(struct emu_job *job)
{
    EMU_ASSERT_LOCKED();
    enum { YIELDS_BEFORE_NAPS = 1000, NAP = 50000 };
    withdraw(job);
    recruit();
    for (unsigned looks = 0; job->inside; looks++) {
        emu_unlock();
        if (looks < YIELDS_BEFORE_NAPS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
        emu_lock();
    }
}

void emu_workers_take_all(void)
{
    EMU_ASSERT_LOCKED();
    working += limit - 1;
    for (struct emu_job *job = LIST_FIRST(&running); job; job = LIST_NEXT(job, running_link))
        job->make_way = true;
}

void emu_workers_give_back(void)
{
    EMU_ASSERT_LOCKED();
    working -= limit - 1;
}

void emu_workers_urge(void)
{
    EMU_ASSERT_LOCKED();
    if (emu_debugging.random_schedule) {
        emu_turns_urge();
        return;
    }
    struct emu_job *job = TAILQ_FIRST(&offers);
    for (unsigned ahead = 0; job && ahead < BACKLOG; ahead++, job = TAILQ_NEXT(job, link))
        job->urgent = true;
    recruit();
}

enum emu_grid_progress emu_job_work(struct emu_job *job, uint64_t now)
{
    EMU_ASSERT_LOCKED();
    in_job = true;
    emu_unlock();
    sigset_t programs;
    bool was_blocked = mask_admit_faults(now, &programs);
    enum emu_grid_progress progress = job->work(job);
    /* An observer of faults needs to see those of the program's own code too. */
    if (was_blocked && !EMU_OBSERVES(faulted))
        pthread_sigmask(SIG_SETMASK, &programs, NULL);
    emu_lock();
    in_job = false;
    return progress;
}

bool emu_in_job(void)
{
    return in_job;
}

/* The caller must go on to another job, or else recruit. */
static enum emu_grid_progress work_on(struct emu_job *job)
{
    if (!job->entered_at)
        job->entered_at = emu_now();
    unsigned pauses = job->pauses;
    atomic_store_explicit(&job->make_way, false, memory_order_relaxed);
    if (!job->inside)
        LIST_INSERT_HEAD(&running, job, running_link);
    if (++job->inside >= job->width)
        withdraw(job);
    working++;
    recruit();
    enum emu_grid_progress progress = emu_job_work(job, job->entered_at);
    working--;
    if (!--job->inside)
        LIST_REMOVE(job, running_link);

    job->finished |= progress == EMU_GRID_FINISHED;
    /* If another thread has paused meanwhile, it may have left more than this one saw. */
    if (job->finished || progress == EMU_GRID_WAITING || pauses == job->pauses)
        withdraw(job);
    if (job->finished && !job->inside) {
        finishing = true;
        job->finish(job);
        finishing = false;
    } else if (!job->finished && progress == EMU_GRID_WAITING) {
        /* The job goes behind all others, whatever their priority, since it may be waiting for one
         * of them. Its kernel may also have launched more work than the job began with. */
        job->pauses++;
        worst_priority = job->priority > worst_priority ? job->priority : worst_priority;
        job->offered = job->urgent = true;
        job->width = job->width > job->inside ? job->width : job->inside + 1;
        TAILQ_INSERT_TAIL(&offers, job, link);
    }
    return progress;
}

/* Unlocks until an offer is ripe, the signal is raised or the deadline has come. */
static void spin(const struct emu_signal *signal, uint64_t deadline)
{
    spinning++;
    recruit();
    emu_unlock();
    for (uint64_t now = 0, looks = 0; now < deadline; now = emu_now()) {
        if (signal && atomic_load_explicit(&signal->raised, memory_order_relaxed))
            break;
        if (atomic_load_explicit(&next_look.time, memory_order_relaxed) <= now)
            break;
        if (++looks % LOOKS_PER_YIELD == 0)
            sched_yield();
        for (unsigned i = 0; i < PAUSES_PER_LOOK; i++)
            cpu_relax();
    }
    emu_lock();
    spinning--;
}

/* ---- Workers ---- */

static struct emu_job *ripe_job(void)
{
    if (TAILQ_EMPTY(&offers) || working >= limit)
        return NULL;
    uint64_t now = emu_now();
    struct emu_job *job = TAILQ_FIRST(&offers);
    while (job && ripe_at(job) > now)
        job = TAILQ_NEXT(job, link);
    if (job && now - job->offered_at > EMU_WORTH_WAKING)
        job->urgent = true;
    return job;
}

/* Returns false once there is nothing more to watch for. */
static bool stand_watch(struct sleeper *self)
{
    sentinel = self;
    uint64_t seen = offer_count;
    for (unsigned quiet = 0; quiet < QUIET_TICKS; quiet++) {
        emu_lock_sleep(&self->alarm, emu_now() + TICK);
        if (self->woken || (!TAILQ_EMPTY(&offers) && working < limit && ripe_job())) {
            sentinel = self->woken ? sentinel : NULL;
            return true;
        }
        if (seen != offer_count)
            quiet = 0;
        seen = offer_count;
    }
    sentinel = NULL;
    return !TAILQ_EMPTY(&offers) && working < limit;
}

/* Returns false if nobody has needed the worker for a long time. */
static bool sleep_until_woken(struct sleeper *self)
{
    self->next = sleepers;
    sleepers = self;
    uint64_t deadline = emu_now() + EMU_THREAD_IDLE_TIME;
    while (!self->woken && emu_now() < deadline)
        emu_lock_sleep(&self->alarm, deadline);
    if (self->woken)
        return true;
    struct sleeper **place = &sleepers;
    while (*place != self)
        place = &(*place)->next;
    *place = self->next;
    return false;
}

/* Returns whether the worker is still needed. */
static bool rest(struct sleeper *self)
{
    self->woken = false;
    bool needed = (!sentinel && stand_watch(self)) || sleep_until_woken(self);
    waking -= self->woken;
    return needed;
}

static void work_while_offered(struct emu_job *job)
{
    do {
        if (work_on(job) == EMU_GRID_WAITING && spin_limit < limit) {
            /* The job may be waiting for a worker that has no processor at the moment. */
            emu_unlock();
            sched_yield();
            emu_lock();
        }
    } while (working < limit && (job = TAILQ_FIRST(&offers)));
    recruit();
}

static void *run_worker(void *sleeper)
{
    struct sleeper *self = sleeper;
    uint64_t spin_until = 0;
    emu_lock();
    waking--;
    for (;;) {
        struct emu_job *job = ripe_job();
        if (job) {
            work_while_offered(job);
            spin_until = emu_now() + SPIN_TIME;
        } else if (working + spinning + kept_for_host() < spin_limit && emu_now() < spin_until) {
            spin(NULL, spin_until);
        } else if (!rest(self)) {
            break;
        }
    }
    started--;
    self->next = spare_sleepers;
    spare_sleepers = self;
    emu_unlock();
    return NULL;
}

/* ---- Host threads ---- */

/* Unlike a wait for a condition, this gives up the lock in a way that a signal handler can see. So
 * one that interrupts it can still make API calls. */
static void sleep_until_raised(struct emu_signal *signal)
{
    sem_t alarm;
    sem_init(&alarm, 0, 0);
    signal->sleeper = &alarm;
    emu_workers_urge();
    do
        emu_lock_sleep(&alarm, started ? never : emu_now() + TICK);
    while (!signal->raised && started);
    signal->sleeper = NULL;
    sem_destroy(&alarm);
}

/* It is false in a coroutine too, whose stack is not the thread's. */
static bool has_large_stack(void)
{
    enum { LARGE = 2 << 20 };
    static _Thread_local struct {
        void *lowest;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.lowest, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.lowest;
    return left >= LARGE && left < stack.size;
}

void emu_workers_await(struct emu_signal *signal, struct emu_job *(*needed)(void *), void *argument)
{
    EMU_ASSERT_LOCKED();
    if (emu_debugging.random_schedule) {
        emu_turns_await(signal);
        return;
    }
    waiting_hosts++;
    /* A job that pauses may need other streams to run, and those are the workers' business. */
    bool helping = true;
    uint64_t spin_until = 0;
    while (!signal->raised) {
        struct emu_job *job = started ? needed(argument) : NULL;
        job = job ? job : TAILQ_FIRST(&offers);
        if (job && job->needs_stack && started && !has_large_stack())
            job = NULL;
        /* A brief job need not wait until long ones have left a place for it. */
        if (job && job->offered && (working < limit || job->brief) && (helping || !started)) {
            helping = work_on(job) != EMU_GRID_WAITING;
            spin_until = 0;
            continue;
        }
        uint64_t now = emu_now();
        spin_until = spin_until ? spin_until : now + SPIN_TIME;
        if (helping && TAILQ_EMPTY(&offers) && now < spin_until && working + spinning < spin_limit)
            spin(signal, spin_until);
        else
            sleep_until_raised(signal);
    }
    waiting_hosts--;
    recruit();
}

void emu_signal_raise(struct emu_signal *signal)
{
    EMU_ASSERT_LOCKED();
    atomic_store_explicit(&signal->raised, true, memory_order_relaxed);
    if (signal->sleeper)
        sem_post(signal->sleeper);
}
