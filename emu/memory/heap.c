/* The region is handed out in units of one huge page, which is also how a GPU maps memory: a small
 * overrun that goes unnoticed there does so here. A slab is a run of units that holds one large
 * block, or small ones of one size. */
#include "emu/memory/heap.h"

#include "emu/device/lock.h"
#include "emu/memory/zone.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    UNIT = 2 << 20,
    LARGEST_SMALL = UNIT / 2,
    SMALLEST_ON_HUGE_PAGES = 128 << 10,
    SIZE_COUNT = 48,
    CLASS_COUNT = 2 * SIZE_COUNT, /* for the device, then for the host */
    /* Large blocks start at different offsets, so that equal indices fall in different cache sets.
     * A GPU's start on a page, and programs such as Taichi rely on that. */
    STAGGER = 4096,
    STAGGER_STEPS = 16,
    MAX_IDLE_SLABS = 32,
};

struct emu_slab {
    char *base;
    size_t size;
    TAILQ_ENTRY(emu_slab) by_address;
    TAILQ_ENTRY(emu_slab) link; /* among those of its class that have room, or among the idle */
    unsigned size_class, slot_count, free_count; /* slot_count is 0 for a large block */
    bool pooled;
    int file; /* -1 unless it is shared with other processes */
    uint16_t free_slots[];
};
TAILQ_HEAD(slab_list, emu_slab);

static struct emu_zone region;
static size_t region_size, margin;
static uint64_t budget;
static bool spreads;
static struct slab_list slabs = TAILQ_HEAD_INITIALIZER(slabs);
static struct slab_list with_room[CLASS_COUNT];
/* Pooled slabs that are free, oldest first. Without them a program that allocates in a loop would
 * spend its time in page faults. */
static struct slab_list idle = TAILQ_HEAD_INITIALIZER(idle);
static size_t idle_bytes, idle_count;

static size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) / step * step;
}

void emu_heap_configure(uint64_t bytes)
{
    budget = bytes;
    for (unsigned i = 0; i < CLASS_COUNT; i++)
        TAILQ_INIT(&with_room[i]);
}

void emu_heap_spread(void)
{
    spreads = true;
}

bool emu_heap_is_spread(void)
{
    return spreads;
}

/* Four times the budget leaves room for gaps, and the margins catch a wild 32-bit index. A
 * sanitizer leaves the program few addresses, which makes us settle for less. */
static bool reserve_region(void)
{
    size_t wanted = 4 * budget + ((size_t)(spreads ? 32768 : 128) << 30);
    for (size_t size = wanted; size >= (size_t)16 * UNIT; size /= 2) {
        if (!emu_zone_create(&region, size, UNIT))
            continue;
        region_size = size / UNIT * UNIT;
        margin = round_up(region_size / 8, UNIT);
        return true;
    }
    return false;
}

bool emu_heap_covers(const void *address)
{
    return (uintptr_t)address - (uintptr_t)region.base < region_size;
}

static void slab_destroy(struct emu_slab *slab)
{
    emu_zone_close(&region, slab->base, slab->size);
    if (slab->file >= 0)
        close(slab->file);
    TAILQ_REMOVE(&slabs, slab, by_address);
    free(slab);
}

static void leave_idle(struct emu_slab *slab)
{
    TAILQ_REMOVE(&idle, slab, link);
    idle_bytes -= slab->size;
    idle_count--;
}

static void shrink_idle(size_t bytes)
{
    struct emu_slab *next = TAILQ_FIRST(&idle);
    while (next && (idle_bytes > bytes || idle_count > MAX_IDLE_SLABS)) {
        struct emu_slab *oldest = next;
        next = TAILQ_NEXT(oldest, link);
        leave_idle(oldest);
        slab_destroy(oldest);
    }
}

/* Gaps are wide while there is room, and narrow after that. */
static bool place_apart(struct emu_slab *slab)
{
    static size_t used;
    size_t gap = used < region_size / 2 ? (size_t)1 << 30 : UNIT;
    const struct emu_slab *last = TAILQ_LAST(&slabs, slab_list);
    slab->base = region.base + margin + used;
    if (used + slab->size + gap > region_size - 2 * margin ||
        (last && last->base + last->size > slab->base) ||
        !emu_zone_open(&region, slab->base, slab->size))
        return false;
    used += slab->size + gap;
    TAILQ_INSERT_TAIL(&slabs, slab, by_address);
    return true;
}

/* Puts the slab in the first gap that fits it. */
static bool place(struct emu_slab *slab)
{
    if (spreads && place_apart(slab))
        return true;
    slab->base = region.base + margin;
    struct emu_slab *next = TAILQ_FIRST(&slabs);
    for (; next && (size_t)(next->base - slab->base) < slab->size;
         next = TAILQ_NEXT(next, by_address))
        slab->base = next->base + next->size;
    if (slab->size > (size_t)(region.base + region_size - margin - slab->base) ||
        !emu_zone_open(&region, slab->base, slab->size))
        return false;
    if (next)
        TAILQ_INSERT_BEFORE(next, slab, by_address);
    else
        TAILQ_INSERT_TAIL(&slabs, slab, by_address);
    return true;
}

static struct emu_slab *slab_create(size_t size, unsigned slot_count, bool huge_pages)
{
    if (!region.base && !reserve_region())
        return NULL;
    /* So that idle slabs never add to the program's peak. */
    shrink_idle(idle_bytes > size ? idle_bytes - size : 0);
    struct emu_slab *slab = malloc(sizeof *slab + slot_count * sizeof slab->free_slots[0]);
    if (!slab)
        return NULL;
    *slab = (struct emu_slab){
        .size = size, .slot_count = slot_count, .free_count = slot_count, .file = -1};
    if (!place(slab)) {
        free(slab);
        return NULL;
    }
    madvise(slab->base, size, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    for (unsigned i = 0; i < slot_count; i++)
        slab->free_slots[i] = (uint16_t)(slot_count - 1 - i);
    return slab;
}

static struct emu_slab *reuse_idle(size_t size)
{
    struct emu_slab *slab = TAILQ_LAST(&idle, slab_list);
    while (slab && (slab->size < size || slab->size - size > size / 8))
        slab = TAILQ_PREV(slab, slab_list, link);
    if (slab)
        leave_idle(slab);
    return slab;
}

static bool take_large(size_t size, bool pooled, struct emu_block *block)
{
    static unsigned turn;
    size_t slab_size = round_up(size + (size_t)STAGGER * STAGGER_STEPS, UNIT);
    struct emu_slab *slab = pooled ? reuse_idle(slab_size) : NULL;
    if (!slab && !(slab = slab_create(slab_size, 0, size > LARGEST_SMALL)))
        return false;
    slab->pooled = pooled;
    size_t offset = (size_t)STAGGER * (turn++ % STAGGER_STEPS);
    *block = (struct emu_block){slab->base + offset, round_up(size, EMU_HEAP_ALIGN), slab};
    return true;
}

/* Sizes go up in steps of the alignment at first, and then in four steps to each power of two. */
static unsigned class_of(size_t size, size_t *capacity)
{
    size_t last = (size - 1) / EMU_HEAP_ALIGN;
    unsigned shift = last < 8 ? 0 : 61 - (unsigned)__builtin_clzl(last);
    *capacity = (((last >> shift) + 1) << shift) * EMU_HEAP_ALIGN;
    return 4 * shift + (unsigned)(last >> shift);
}

bool emu_heap_take(size_t size, bool pooled, bool for_host, struct emu_block *block)
{
    EMU_ASSERT_LOCKED();
    if (size > LARGEST_SMALL || spreads)
        return size <= budget && take_large(size, pooled && !spreads, block);
    size_t capacity = 0;
    unsigned size_class = class_of(size, &capacity) + (for_host ? SIZE_COUNT : 0);
    struct emu_slab *slab = TAILQ_FIRST(&with_room[size_class]);
    if (!slab) {
        slab = slab_create(UNIT, (unsigned)(UNIT / capacity), size >= SMALLEST_ON_HUGE_PAGES);
        if (!slab)
            return false;
        slab->size_class = size_class;
        TAILQ_INSERT_HEAD(&with_room[size_class], slab, link);
    }
    size_t slot = slab->free_slots[--slab->free_count];
    if (!slab->free_count)
        TAILQ_REMOVE(&with_room[size_class], slab, link);
    *block = (struct emu_block){slab->base + slot * capacity, capacity, slab};
    return true;
}

static void give_back_large(struct emu_slab *slab)
{
    size_t most = budget / 16;
    if (!slab->pooled || slab->size > most || slab->file >= 0) {
        slab_destroy(slab);
        return;
    }
    TAILQ_INSERT_TAIL(&idle, slab, link);
    idle_bytes += slab->size;
    idle_count++;
    shrink_idle(most);
}

void emu_heap_give_back(const struct emu_block *block)
{
    EMU_ASSERT_LOCKED();
    struct emu_slab *slab = block->slab;
    if (!slab->slot_count) {
        give_back_large(slab);
        return;
    }
    struct slab_list *list = &with_room[slab->size_class];
    if (!slab->free_count)
        TAILQ_INSERT_TAIL(list, slab, link);
    slab->free_slots[slab->free_count++] =
        (uint16_t)((size_t)(block->base - slab->base) / block->capacity);
    bool is_last = TAILQ_FIRST(list) == TAILQ_LAST(list, slab_list);
    if (slab->free_count == slab->slot_count && !is_last) {
        TAILQ_REMOVE(list, slab, link);
        slab_destroy(slab);
    }
}

size_t emu_heap_idle_bytes(void)
{
    return idle_bytes;
}

void emu_heap_clear(const struct emu_block *block)
{
    if (block->slab->slot_count)
        memset(block->base, 0, block->capacity);
}

void emu_heap_discard(const struct emu_block *block)
{
    if (!block->slab->slot_count)
        madvise(block->slab->base, block->slab->size, MADV_DONTNEED);
}

struct emu_heap_extent emu_heap_extent(const struct emu_block *block)
{
    return (struct emu_heap_extent){block->slab->base, block->slab->size, block->slab->file};
}

/* Pages of zeros are left out, so that those which were never touched stay uncommitted. */
bool emu_heap_move_to_file(const struct emu_block *block, int file)
{
    static const char zeros[4096];
    struct emu_slab *slab = block->slab;
    char *copy = mmap(NULL, slab->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (copy == MAP_FAILED)
        return false;
    for (size_t at = 0; at < slab->size; at += sizeof zeros)
        if (memcmp(slab->base + at, zeros, sizeof zeros) != 0)
            memcpy(copy + at, slab->base + at, sizeof zeros);
    if (mremap(copy, slab->size, slab->size, MREMAP_MAYMOVE | MREMAP_FIXED, slab->base) ==
        MAP_FAILED) {
        munmap(copy, slab->size);
        return false;
    }
    slab->file = file;
    return true;
}
