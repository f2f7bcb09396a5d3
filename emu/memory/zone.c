/* A zone is normally reserved by a mapping that allows no access. `ulimit -v` counts such mappings,
 * so under a limit a zone is left unmapped instead, in the middle of the address space. Linux
 * fills that space from its ends, and the limit keeps the process from getting as far. */
#include "emu/memory/zone.h"

#include "emu/device/machine.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

/* Above where mappings start if the stack is unlimited, and below where programs are loaded. */
static const uintptr_t middle_start = (uintptr_t)44 << 40, middle_end = (uintptr_t)85 << 40;

static void *take_from_middle(size_t size)
{
    static _Atomic size_t taken;
    size_t before = taken;
    do {
        if (size > middle_end - middle_start - before)
            return MAP_FAILED;
    } while (!atomic_compare_exchange_weak(&taken, &before, before + size));
    return (void *)(middle_start + before);
}

bool emu_zone_create(struct emu_zone *zone, size_t size, size_t alignment)
{
    bool reserved = emu_machine_address_space() == RLIM_INFINITY;
    char *start = reserved ? mmap(NULL, size + alignment, PROT_NONE, ANONYMOUS, -1, 0)
                           : take_from_middle(size + alignment);
    if (start == MAP_FAILED)
        return false;
    *zone = (struct emu_zone){start + (-(uintptr_t)start & (alignment - 1)), reserved};
    return true;
}

bool emu_zone_open(const struct emu_zone *zone, void *start, size_t size)
{
    const int access = PROT_READ | PROT_WRITE;
    return zone->reserved
               ? mprotect(start, size, access) == 0
               : mmap(start, size, access, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == start;
}

void emu_zone_close(const struct emu_zone *zone, void *start, size_t size)
{
    /* Even at the limit on the number of mappings, the pages must at least come back as zeros. */
    if (zone->reserved ? mmap(start, size, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) != start
                       : munmap(start, size) != 0)
        madvise(start, size, MADV_DONTNEED);
}
