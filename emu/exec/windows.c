/* Shared memory for blocks. A shared address is a signed 32-bit offset, so all windows lie in one
 * region with 2 GiB of inaccessible space on each side: a wild one never reaches host data. */
#include "emu/exec/cluster.h"
#include "emu/memory/zone.h"

#include <pthread.h>

enum {
    WINDOW_LIMIT = 1 << 14,
    WINDOW_USABLE = JIT_SHARED_WINDOW / 2, /* more than any card gives a block */
    WORD_BITS = 64,
};
static const size_t margin = (size_t)1 << 31;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_zone region;
static uint8_t *first_window;
static uint64_t taken[WINDOW_LIMIT / WORD_BITS];

static bool reserve_region(void)
{
    size_t size = 2 * margin + (size_t)WINDOW_LIMIT * JIT_SHARED_WINDOW;
    if (!emu_zone_create(&region, size, JIT_SHARED_WINDOW))
        return false;
    first_window = (uint8_t *)region.base + margin;
    return true;
}

static uint64_t run_bits(size_t first, uint32_t count)
{
    return ((UINT64_C(1) << count) - 1) << first % WORD_BITS;
}

/* Single windows fill the lower half in steps of its golden section, which keeps them far apart,
 * so that an overrun faults rather than reach another block's memory. Longer runs start in the
 * upper half, which that leaves in one piece. */
static size_t place_to_try(size_t turn, uint32_t count)
{
    enum { HALF = WINDOW_LIMIT / 2, STEP = HALF * 618 / 1000 | 1 };
    if (count > 1)
        return (HALF + turn * count) % WINDOW_LIMIT;
    return turn < HALF ? turn * STEP % HALF : turn;
}

static uint8_t *take_run(uint32_t count)
{
    for (size_t turn = 0; turn < WINDOW_LIMIT / count; turn++) {
        size_t first = place_to_try(turn, count);
        if (!(taken[first / WORD_BITS] & run_bits(first, count))) {
            taken[first / WORD_BITS] |= run_bits(first, count);
            return first_window + first * JIT_SHARED_WINDOW;
        }
    }
    return NULL;
}

uint8_t *windows_acquire(uint32_t count)
{
    pthread_mutex_lock(&lock);
    uint8_t *windows = first_window || reserve_region() ? take_run(count) : NULL;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; windows && i < count; i++) {
        if (!emu_zone_open(&region, windows + i * JIT_SHARED_WINDOW, WINDOW_USABLE)) {
            windows_release(windows, count);
            return NULL;
        }
    }
    return windows;
}

void windows_release(uint8_t *windows, uint32_t count)
{
    if (!windows)
        return;
    size_t first = (size_t)(windows - first_window) / JIT_SHARED_WINDOW;
    emu_zone_close(&region, windows, (size_t)count * JIT_SHARED_WINDOW);
    pthread_mutex_lock(&lock);
    taken[first / WORD_BITS] &= ~run_bits(first, count);
    pthread_mutex_unlock(&lock);
}
