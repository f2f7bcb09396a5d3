#include "emu/device/lock.h"

#include "base/x86/cpu.h"

#include <string.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, SPIN_NANOSECONDS = 20000, MOST_PAUSES = 16, MOST_POSTS = 32 };

_Thread_local bool emu_lock_is_held;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t *posts[MOST_POSTS];
static unsigned post_count;

/* The lock is held for a fraction of a microsecond at a time, but all workers want it at once when
 * a job starts or ends. The spin outlasts that queue, which an adaptive mutex's does not. */
void emu_lock(void)
{
    EMU_ASSERT_UNLOCKED();
    emu_lock_is_held = true;
    if (pthread_mutex_trylock(&lock) == 0)
        return;
    uint64_t deadline = emu_now() + SPIN_NANOSECONDS;
    for (unsigned pauses = 1; emu_now() < deadline; pauses += pauses < MOST_PAUSES) {
        for (unsigned i = 0; i < pauses; i++)
            cpu_relax();
        if (pthread_mutex_trylock(&lock) == 0)
            return;
    }
    pthread_mutex_lock(&lock);
}

void emu_unlock(void)
{
    EMU_ASSERT_LOCKED();
    sem_t *due[MOST_POSTS];
    unsigned count = post_count;
    if (count) {
        memcpy(due, posts, sizeof due);
        post_count = 0;
    }
    pthread_mutex_unlock(&lock);
    for (unsigned i = 0; i < count; i++)
        sem_post(due[i]);
    emu_lock_is_held = false;
}

void emu_post_on_unlock(sem_t *semaphore)
{
    EMU_ASSERT_LOCKED();
    if (post_count < MOST_POSTS)
        posts[post_count++] = semaphore;
    else
        sem_post(semaphore);
}

static void post_now(void)
{
    EMU_ASSERT_LOCKED();
    while (post_count)
        sem_post(posts[--post_count]);
}

static struct timespec time_of(uint64_t time)
{
    return (struct timespec){(time_t)(time / NANOSECONDS), (long)(time % NANOSECONDS)};
}

void emu_lock_wait(pthread_cond_t *condition)
{
    post_now();
    pthread_cond_wait(condition, &lock);
}

void emu_lock_wait_until(pthread_cond_t *condition, uint64_t deadline)
{
    struct timespec time = time_of(deadline);
    post_now();
    pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &time);
}

void emu_lock_sleep(sem_t *semaphore, uint64_t deadline)
{
    struct timespec time = time_of(deadline);
    emu_unlock();
    if (deadline == UINT64_MAX)
        sem_wait(semaphore);
    else
        sem_clockwait(semaphore, CLOCK_MONOTONIC, &time);
    emu_lock();
}

uint64_t emu_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

/* A crash handler may fork while the code that it has interrupted holds the lock. */
static _Thread_local bool locked_for_fork;

static void before_fork(void)
{
    locked_for_fork = !emu_lock_is_held;
    if (locked_for_fork)
        emu_lock();
}

static void after_fork(void)
{
    if (locked_for_fork)
        emu_unlock();
}

/* A child must not inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void hold_across_fork(void)
{
    pthread_atfork(before_fork, after_fork, after_fork);
}
