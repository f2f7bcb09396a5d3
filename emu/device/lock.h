/* The one lock over the device's state.
 *
 * Every API call holds it from start to end, and every function of emu/ needs it unless its header
 * says otherwise. Kernels, large copies, host functions and the compiler run without it. A function
 * whose header says that it "may unlock" asserts that it has the lock, but lets other threads in
 * before it returns: across such a call, keep only what you hold a reference to. Devices and
 * contexts are never freed. */
#ifndef HOSTWARP_EMU_DEVICE_LOCK_H
#define HOSTWARP_EMU_DEVICE_LOCK_H

#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether this thread is between emu_lock and emu_unlock. Code that a signal handler can reach, as
 * through `exit`, must look before it locks: the handler may have interrupted the holder. */
extern _Thread_local bool emu_lock_is_held __attribute__((tls_model("initial-exec")));

#define EMU_ASSERT_LOCKED() assert(emu_lock_is_held)
#define EMU_ASSERT_UNLOCKED() assert(!emu_lock_is_held)

void emu_lock(void);
void emu_unlock(void);
/* Unlock until the condition is signalled, or at the latest until emu_now() reaches `deadline`.
 * Both may return early. */
void emu_lock_wait(pthread_cond_t *condition);
void emu_lock_wait_until(pthread_cond_t *condition, uint64_t deadline);
/* The same for a semaphore, and UINT64_MAX is no deadline. Threads that are woken together get the
 * lock back sooner this way. */
void emu_lock_sleep(sem_t *semaphore, uint64_t deadline);
/* Posts the semaphore once the lock is free, so that the thread that it wakes need not wait for the
 * lock. The semaphore must never be destroyed. */
void emu_post_on_unlock(sem_t *semaphore);

/* Monotonic nanoseconds. Needs no lock. */
uint64_t emu_now(void);

#endif
