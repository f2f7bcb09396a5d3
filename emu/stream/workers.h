/* The threads that run kernels and large copies: our workers, and host threads that wait. */
#ifndef HOSTWARP_EMU_STREAM_WORKERS_H
#define HOSTWARP_EMU_STREAM_WORKERS_H

#include "emu/device/lock.h"
#include "emu/exec/grid.h"

#include <stdatomic.h>
#include <sys/queue.h>

/* Work that several threads can share. */
struct emu_job {
    /* Called by emu_job_work, under the rules of emu_grid_work. */
    enum emu_grid_progress (*work)(struct emu_job *job);
    /* Called once the job has finished and every thread has left it. It must not unlock. */
    void (*finish)(struct emu_job *job);
    uint32_t width;       /* how many threads it can use */
    int priority;         /* the lowest goes first */
    bool brief;           /* it is expected to take less time than waking a thread does */
    bool needs_stack;     /* as much as a worker has; a program's thread may have less */
    atomic_bool make_way; /* a job of better priority needs a thread: `work` should pause */

    /* The workers' own. */
    bool offered, urgent, finished;
    unsigned inside, pauses;
    uint64_t offered_at, entered_at;
    TAILQ_ENTRY(emu_job) link;
    LIST_ENTRY(emu_job) running_link;
};

/* A job that is expected to take this many nanoseconds is not brief. */
enum { EMU_WORTH_WAKING = 20000 };

/* What a host thread waits for. Zero-initialize it. */
struct emu_signal {
    atomic_bool raised;
    sem_t *sleeper;
};

/* Unlocks while this thread takes one turn at the job's `work`. `now` is from emu_now. */
enum emu_grid_progress emu_job_work(struct emu_job *job, uint64_t now);
/* Whether this thread is inside emu_job_work. If it makes an API call there, a signal handler has
 * interrupted it, and the job cannot end before the handler returns. */
bool emu_in_job(void);

/* At most `threads` work at once, and no more than `cpus` spin. */
void emu_workers_configure(unsigned threads, unsigned cpus);
unsigned emu_workers_limit(void);
void emu_workers_offer(struct emu_job *job);
/* Takes back a job that has no `finish`, and unlocks until every thread has left it. */
void emu_workers_retract(struct emu_job *job);
/* Between these the calling thread's job counts as all workers, and other jobs make way. */
void emu_workers_take_all(void);
void emu_workers_give_back(void);
/* The host is polling rather than waiting, so it will not run what is on offer itself. */
void emu_workers_urge(void);

/* Unlocks until the signal is raised. Meanwhile it works on the job that `needed` names, while
 * that is on offer. NULL stands for any job. */
void emu_workers_await(struct emu_signal *signal, struct emu_job *(*needed)(void *),
                       void *argument);
void emu_signal_raise(struct emu_signal *signal);

#endif
