#include "emu/memory/transfer.h"

#include "emu/memory/mapping.h"

#include <string.h>

/* No process can map the first page, or beyond the top of its half of the address space. */
static const uintptr_t lowest_address = 4096, highest_address = (uintptr_t)1 << 56;

static bool is_empty(const struct emu_extent *extent)
{
    return !extent->width || !extent->height || !extent->depth;
}

/* From the region's first byte to just after its last, or SIZE_MAX if that overflows. */
static size_t span_of(const struct emu_region *region, const struct emu_extent *extent)
{
    size_t rows = 0, slices = 0, span = 0;
    if (__builtin_mul_overflow(extent->height - 1, region->pitch, &rows) ||
        __builtin_mul_overflow(extent->depth - 1, region->slice_pitch, &slices) ||
        __builtin_add_overflow(rows, slices, &span) ||
        __builtin_add_overflow(span, extent->width, &span))
        return SIZE_MAX;
    return span;
}

/* Mappings that touch and allow the same are one stretch of memory. */
static bool reaches(const struct emu_allocation *allocation, const char *start, size_t size)
{
    while (!emu_memory_holds(allocation, start, size)) {
        const struct emu_allocation *next = emu_memory_find(allocation->base + allocation->size);
        if (!allocation->mapped || !next || !next->mapped ||
            next->read_only != allocation->read_only)
            return false;
        size -= (size_t)(next->base - start);
        start = next->base;
        allocation = next;
    }
    return true;
}

static enum status check_writable(const struct emu_allocation *allocation)
{
    if (allocation && allocation->read_only)
        return refuse(ST_INVALID_VALUE, "the memory at %p can only be read", allocation->base);
    return ST_OK;
}

enum status emu_region_check(const struct emu_region *region, const struct emu_extent *extent,
                             struct emu_allocation **allocation)
{
    size_t span = span_of(region, extent);
    uintptr_t start = (uintptr_t)region->base;
    *allocation = emu_memory_find_usable(region->base);
    if (*allocation) {
        if (!reaches(*allocation, region->base, span))
            return refuse(ST_INVALID_VALUE, "%zu bytes at %p pass the end of the %zu at %p", span,
                          region->base, (*allocation)->size, (*allocation)->base);
    } else if (start < lowest_address || start > highest_address || span > highest_address ||
               emu_heap_covers(region->base) || emu_range_covers(region->base)) {
        return refuse(ST_INVALID_VALUE, "%zu bytes at %p are not allocated", span, region->base);
    }
    return ST_OK;
}

enum status emu_copy_check(const struct emu_copy *copy)
{
    if (is_empty(&copy->extent))
        return ST_OK;
    struct emu_allocation *allocation = NULL;
    TRY(emu_region_check(&copy->to, &copy->extent, &allocation));
    TRY(check_writable(allocation));
    return emu_region_check(&copy->from, &copy->extent, &allocation);
}

enum status emu_fill_check(const struct emu_fill *fill)
{
    if (is_empty(&fill->extent))
        return ST_OK;
    struct emu_allocation *allocation = NULL;
    TRY(emu_region_check(&fill->to, &fill->extent, &allocation));
    TRY(check_writable(allocation));
    if (!allocation)
        return refuse(ST_INVALID_VALUE, "the device cannot reach %p", fill->to.base);
    if ((uintptr_t)fill->to.base % fill->element_size)
        return refuse(ST_INVALID_VALUE, "%p is not aligned to its elements", fill->to.base);
    return ST_OK;
}

/* Finds byte `at` of the extent in a region. Returns how many bytes up to `end` share its row. */
static size_t locate(const struct emu_region *region, const struct emu_extent *extent, size_t at,
                     size_t end, char **address)
{
    size_t row = at / extent->width;
    size_t column = at % extent->width;
    *address = region->base + row / extent->height * region->slice_pitch +
               row % extent->height * region->pitch + column;
    return end - at < extent->width - column ? end - at : extent->width - column;
}

void emu_copy_run(const struct emu_copy *copy, size_t begin, size_t end)
{
    while (begin < end) {
        char *to = NULL, *from = NULL;
        locate(&copy->to, &copy->extent, begin, end, &to);
        size_t length = locate(&copy->from, &copy->extent, begin, end, &from);
        memmove(to, from, length);
        begin += length;
    }
}

static void fill_row(char *to, size_t length, uint32_t value, unsigned element_size)
{
    uint64_t pattern = element_size == 1   ? (uint8_t)value * 0x0101010101010101U
                       : element_size == 2 ? (uint16_t)value * 0x0001000100010001U
                                           : value * 0x0000000100000001U;
    if (pattern == (pattern >> 8 | pattern << 56)) {
        memset(to, (uint8_t)value, length);
        return;
    }
    for (; length >= sizeof pattern; to += sizeof pattern, length -= sizeof pattern)
        memcpy(to, &pattern, sizeof pattern);
    memcpy(to, &pattern, length);
}

void emu_fill_run(const struct emu_fill *fill, size_t begin, size_t end)
{
    while (begin < end) {
        char *to = NULL;
        size_t length = locate(&fill->to, &fill->extent, begin, end, &to);
        fill_row(to, length, fill->value, fill->element_size);
        begin += length;
    }
}

bool emu_copy_overlaps(const struct emu_copy *copy)
{
    uintptr_t to = (uintptr_t)copy->to.base, from = (uintptr_t)copy->from.base;
    return to < from ? from - to < span_of(&copy->to, &copy->extent)
                     : to - from < span_of(&copy->from, &copy->extent);
}
