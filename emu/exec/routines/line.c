/* Accesses that take a 128-byte line at once; see jit/ssa/whole_lines.c. The input is the address.
 *
 * Lines are hashed to sequence locks, whose count is odd while a writer is at work. A reader takes
 * no lock, since all warps of a tree read its root. It copies the line until the count has stood
 * still and a second look finds the same bytes: that also covers the writers of single words, which
 * know nothing of the locks. */
#include "emu/exec/routines/line.h"

#include "base/x86/cpu.h"
#include "jit/routines.h"
#include "jit/routines/sync.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    LINE_BYTES = 128,
    LINE_PIECES = LINE_BYTES / sizeof(cpu_word128),
    /* As many as lanes that lie side by side can touch. More than that is a scatter. */
    MOST_LINES = 9,
    LOCK_BITS = 10,
    PATIENCE = 64,
    /* A line that some word keeps changing is taken as it is after this many copies. */
    MOST_COPIES = 256,
};

struct lock {
    _Alignas(64) _Atomic uint32_t count;
};

struct line {
    cpu_word128 pieces[LINE_PIECES];
};

static struct lock locks[1 << LOCK_BITS];
/* By rising address, which is the order in which all threads take them. */
static _Thread_local struct {
    struct lock *locks[MOST_LINES];
    unsigned count;
} held;

static uint64_t line_of(uint64_t address)
{
    return address & -(uint64_t)LINE_BYTES;
}

static struct lock *lock_of(uint64_t line)
{
    return &locks[line / LINE_BYTES * 0x9e3779b97f4a7c15U >> (64 - LOCK_BITS)];
}

/* Returns the count once it is even. The writer may have lost its processor. */
static uint32_t await_writer(const struct lock *lock)
{
    for (unsigned tries = 1;; tries++) {
        uint32_t count = atomic_load_explicit(&lock->count, memory_order_acquire);
        if (count % 2 == 0)
            return count;
        if (tries % PATIENCE == 0)
            sched_yield();
        cpu_relax();
    }
}

static void take(struct lock *lock)
{
    uint32_t count = 0;
    do
        count = await_writer(lock);
    while (!atomic_compare_exchange_weak(&lock->count, &count, count + 1));
}

static void release(struct lock *lock)
{
    uint32_t count = atomic_load_explicit(&lock->count, memory_order_relaxed);
    atomic_store_explicit(&lock->count, count + 1, memory_order_release);
}

/* A generic address may name shared memory, which no other thread of the host sees. */
static bool is_shared(const struct jit_warp *warp, uint64_t address)
{
    return address - (uintptr_t)warp->block->shared <= INT32_MAX;
}

/* The lowest of `lanes`, and those that follow it in the same line. */
static uint32_t lanes_in_line(uint32_t lanes, const struct jit_lanes *addresses)
{
    uint64_t first = addresses->lane[__builtin_ctz(lanes)];
    uint64_t differences = 0;
    for (unsigned lane = 0; lane < JIT_LANES; lane++)
        differences |= addresses->lane[lane] ^ first;
    if (differences < LINE_BYTES)
        return lanes;
    uint32_t rest = lanes;
    while (rest && (addresses->lane[__builtin_ctz(rest)] ^ first) < LINE_BYTES)
        rest &= rest - 1;
    return lanes & ~rest;
}

/* ---- Writers ---- */

/* Returns false if the list is full. */
static bool add_in_order(struct lock **list, unsigned *count, struct lock *lock)
{
    unsigned at = 0;
    while (at < *count && list[at] < lock)
        at++;
    if (at < *count && list[at] == lock)
        return true;
    if (*count == MOST_LINES)
        return false;
    for (unsigned i = (*count)++; i > at; i--)
        list[i] = list[i - 1];
    list[at] = lock;
    return true;
}

void hw_lock_lines(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                   const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)site, (void)mode, (void)out;
    unsigned count = 0;
    for (; active; active &= ~lanes_in_line(active, in)) {
        uint64_t address = in->lane[__builtin_ctz(active)];
        if (is_shared(warp, address) ||
            !add_in_order(held.locks, &count, lock_of(line_of(address))))
            return;
    }
    for (unsigned i = 0; i < count; i++)
        take(held.locks[i]);
    held.count = count;
}

void lines_unlock(void)
{
    for (unsigned i = 0; i < held.count; i++)
        release(held.locks[i]);
    held.count = 0;
}

void hw_unlock_lines(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                     const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)warp, (void)active, (void)site, (void)mode, (void)in, (void)out;
    lines_unlock();
}

/* ---- Readers ---- */

/* Returns whether the line has held the same bytes for two looks. */
static bool copy_twice(struct line *copy, uint64_t line)
{
    const volatile cpu_word128 *pieces = (const volatile cpu_word128 *)line;
    cpu_word128 changes = {0};
    for (unsigned i = 0; i < LINE_PIECES; i++)
        copy->pieces[i] = pieces[i];
    for (unsigned i = 0; i < LINE_PIECES; i++)
        changes |= copy->pieces[i] ^ pieces[i];
    atomic_thread_fence(memory_order_acquire);
    return (changes[0] | changes[1]) == 0;
}

/* If writers leave it no gap, it takes the lock. By then it knows that the line can be read. */
static void copy_line(struct line *copy, uint64_t line)
{
    struct lock *lock = lock_of(line);
    for (unsigned tries = 0; tries < PATIENCE; tries++) {
        uint32_t count = await_writer(lock);
        if (copy_twice(copy, line) &&
            atomic_load_explicit(&lock->count, memory_order_relaxed) == count)
            return;
    }
    take(lock);
    for (unsigned copies = 1; !copy_twice(copy, line) && copies < MOST_COPIES;)
        copies++;
    release(lock);
}

static inline __attribute__((always_inline)) void hand_out(const uint8_t *items, size_t bytes,
                                                           uint32_t lanes,
                                                           const struct jit_lanes *addresses,
                                                           struct jit_lanes *out)
{
    FOREACH_BIT (lane, lanes) {
        uint64_t item = 0;
        memcpy(&item, items + addresses->lane[lane] % LINE_BYTES, bytes);
        out->lane[lane] = item;
    }
}

/* The load before this call has made sure that each lane's items are aligned, and so in one line.
 */
void hw_load_lines(struct jit_warp *warp, uint32_t active, jit_site site, uint64_t mode,
                   const struct jit_lanes *in, struct jit_lanes *out)
{
    (void)warp, (void)site;
    size_t bytes = mode & UINT8_MAX;
    for (uint32_t lanes = 0; active; active &= ~lanes) {
        struct line copy;
        lanes = lanes_in_line(active, in);
        copy_line(&copy, line_of(in->lane[__builtin_ctz(active)]));
        for (size_t i = 0; i < mode >> 8; i++) {
            const uint8_t *items = (const uint8_t *)&copy + i * bytes;
            if (bytes == sizeof(uint32_t))
                hand_out(items, sizeof(uint32_t), lanes, in, &out[i]);
            else if (bytes == sizeof(uint64_t))
                hand_out(items, sizeof(uint64_t), lanes, in, &out[i]);
            else
                hand_out(items, bytes, lanes, in, &out[i]);
        }
    }
}
