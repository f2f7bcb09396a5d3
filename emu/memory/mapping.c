#include "emu/memory/mapping.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "emu/share/file.h"
#include "emu/share/memory.h"
#include "emu/share/store.h"
#include "emu/stream/stream.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

struct emu_mapping {
    struct emu_span span;
    struct emu_piece *piece;
    uint64_t readers, writers;         /* bits of accessor_bit */
    struct emu_allocation *allocation; /* while a device can reach it */
    LIST_ENTRY(emu_mapping) link;      /* among the piece's */
};

static void *ranges, *mappings; /* tsearch trees of spans, which never overlap */

static int compare_spans(const void *left, const void *right)
{
    const struct emu_span *a = left, *b = right;
    if ((uintptr_t)a->base < (uintptr_t)b->base)
        return (uintptr_t)b->base - (uintptr_t)a->base >= a->size ? -1 : 0;
    return (uintptr_t)a->base - (uintptr_t)b->base >= b->size ? 1 : 0;
}

static void *find_overlap(void *const *tree, const void *base, size_t size)
{
    void **node = (void **)tfind(&(struct emu_span){(char *)base, size}, tree, compare_spans);
    return node ? *node : NULL;
}

static enum status check_units(const void *base, size_t size)
{
    if (!size || ((uintptr_t)base | size) % EMU_MAPPING_UNIT)
        return refuse(ST_INVALID_VALUE, "%zu bytes at %p are not whole units", size, base);
    return ST_OK;
}

static char *reserve(void *address, size_t size, int flags)
{
    return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
                0);
}

/* ---- Pieces ---- */

static void release_bytes(const struct emu_piece *piece)
{
    if (piece->in_store)
        emu_store_give_back(piece->offset, piece->size);
    else
        close(piece->file);
}

/* Takes over the bytes, whatever the result. */
static enum status add_piece(struct emu_piece model, struct emu_piece **piece)
{
    *piece = malloc(sizeof **piece);
    if (!*piece || !(model.handle = emu_handle_create(EMU_HANDLE_PIECE, *piece))) {
        free(*piece);
        release_bytes(&model);
        return ST_NO_MEMORY;
    }
    model.held = 1;
    **piece = model;
    return ST_OK;
}

enum status emu_piece_create(struct emu_device *device, int node, size_t size,
                             struct emu_piece **piece)
{
    TRY(check_units(NULL, size));
    TRY(emu_memory_claim(device, size));
    struct emu_piece model = {.device = device, .node = node, .size = size, .in_store = true};
    enum status status = emu_store_take(size, &model.file, &model.offset);
    if (status == ST_OK)
        status = add_piece(model, piece);
    emu_memory_account(device, status == ST_OK ? (int64_t)size : 0);
    return status;
}

/* An exported piece is only a file, so its length says where the memory lies: the host's has
 * `node` + 1 bytes beyond its whole units. */
static size_t exported_size(const struct emu_piece *piece)
{
    return piece->size + (piece->device ? 0 : (size_t)piece->node + 1);
}

enum status emu_piece_import(struct emu_device *device, int descriptor, struct emu_piece **piece)
{
    size_t size = 0;
    if (!emu_file_measure(descriptor, &size) || size < EMU_MAPPING_UNIT)
        return refuse(ST_INVALID_VALUE, "descriptor %d is not exported memory", descriptor);
    size_t beyond = size % EMU_MAPPING_UNIT;
    struct emu_piece model = {.device = beyond ? NULL : device,
                              .node = (int)beyond - 1,
                              .size = size - beyond,
                              .file = fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
                              .shareable = true,
                              .imported = true};
    return model.file < 0 ? ST_OPERATING_SYSTEM : add_piece(model, piece);
}

enum status emu_piece_find(const void *handle, struct emu_piece **piece)
{
    *piece = emu_handle_find(EMU_HANDLE_PIECE, handle);
    return *piece && (*piece)->held ? ST_OK : refuse(ST_INVALID_VALUE, "%p is not memory", handle);
}

static enum status find_mapping(const void *address, struct emu_mapping **mapping)
{
    *mapping = find_overlap(&mappings, address, 1);
    return *mapping ? ST_OK : refuse(ST_INVALID_VALUE, "nothing is mapped at %p", address);
}

enum status emu_piece_hold_at(const void *address, struct emu_piece **piece)
{
    struct emu_mapping *mapping = NULL;
    TRY(find_mapping(address, &mapping));
    *piece = mapping->piece;
    (*piece)->held++;
    return ST_OK;
}

static void free_if_unused(struct emu_piece *piece)
{
    if (piece->held || !LIST_EMPTY(&piece->mappings))
        return;
    if (!piece->imported)
        emu_memory_account(piece->device, -(int64_t)piece->size);
    emu_handle_release(piece->handle);
    release_bytes(piece);
    free(piece);
}

void emu_piece_let_go(struct emu_piece *piece)
{
    piece->held--;
    free_if_unused(piece);
}

static int protection_of(const struct emu_mapping *mapping)
{
    return (mapping->readers ? PROT_READ : 0) | (mapping->writers ? PROT_WRITE : 0);
}

static bool map_piece(const struct emu_mapping *mapping)
{
    return mmap(mapping->span.base, mapping->span.size, protection_of(mapping),
                MAP_SHARED | MAP_FIXED, mapping->piece->file, mapping->piece->offset) != MAP_FAILED;
}

static enum status move_out_of_store(struct emu_piece *piece)
{
    if (!LIST_EMPTY(&piece->mappings))
        TRY(emu_await_idle_devices());
    if (!piece->in_store)
        return ST_OK; /* another thread has moved it meanwhile */
    int file = -1;
    TRY(emu_file_create(exported_size(piece), &file));
    if (emu_store_copy(piece->offset, piece->size, file) != ST_OK) {
        close(file);
        return ST_NO_MEMORY;
    }
    off_t old_offset = piece->offset;
    piece->file = file;
    piece->offset = 0;
    piece->in_store = false;
    for (const struct emu_mapping *mapping = LIST_FIRST(&piece->mappings); mapping;
         mapping = LIST_NEXT(mapping, link))
        if (!map_piece(mapping))
            return report(ST_NO_MEMORY, "cannot map the memory at %p again: %m",
                          mapping->span.base);
    emu_store_give_back(old_offset, piece->size);
    return ST_OK;
}

enum status emu_piece_export(struct emu_piece *piece, int *descriptor)
{
    EMU_ASSERT_LOCKED();
    if (!piece->shareable)
        return refuse(ST_INVALID_VALUE, "the memory was not created to be shared");
    piece->held++;
    enum status status = piece->in_store ? move_out_of_store(piece) : ST_OK;
    if (status == ST_OK && (*descriptor = fcntl(piece->file, F_DUPFD_CLOEXEC, 0)) < 0)
        status = ST_OPERATING_SYSTEM;
    emu_piece_let_go(piece);
    return status;
}

/* ---- Ranges ---- */

static char *reserve_aligned(size_t size, size_t alignment)
{
    char *start = size + alignment < size ? MAP_FAILED : reserve(NULL, size + alignment, 0);
    if (start == MAP_FAILED)
        return MAP_FAILED;
    size_t skipped = -(uintptr_t)start & (alignment - 1);
    if (skipped)
        munmap(start, skipped);
    munmap(start + skipped + size, alignment - skipped);
    return start + skipped;
}

enum status emu_range_reserve(size_t size, size_t alignment, void *hint, void **base)
{
    TRY(check_units(NULL, size));
    if ((uintptr_t)hint % (size_t)getpagesize())
        return refuse(ST_INVALID_VALUE, "%p does not start a page", hint);
    if (alignment & (alignment - 1))
        return refuse(ST_INVALID_VALUE, "the alignment %zu is not a power of two", alignment);
    alignment = MAX(alignment, EMU_MAPPING_UNIT);
    char *start = hint && (uintptr_t)hint % alignment == 0
                      ? reserve(hint, size, MAP_FIXED_NOREPLACE)
                      : MAP_FAILED;
    if (start == MAP_FAILED && (start = reserve_aligned(size, alignment)) == MAP_FAILED)
        return refuse(ST_NO_MEMORY, "there are no %zu free addresses", size);
    struct emu_span *range = malloc(sizeof *range);
    if (range)
        *range = (struct emu_span){start, size};
    if (!range || !tsearch(range, &ranges, compare_spans)) {
        free(range);
        munmap(start, size);
        return ST_NO_MEMORY;
    }
    *base = start;
    return ST_OK;
}

enum status emu_range_free(void *base, size_t size)
{
    struct emu_span *range = find_overlap(&ranges, base, 1);
    if (!range || range->base != base || range->size != size || find_overlap(&mappings, base, size))
        return refuse(ST_INVALID_VALUE, "%zu bytes at %p are not an empty range", size, base);
    tdelete(range, &ranges, compare_spans);
    munmap(base, size);
    free(range);
    return ST_OK;
}

bool emu_range_covers(const void *address)
{
    return find_overlap(&ranges, address, 1);
}

struct emu_span emu_range_at(const void *address)
{
    const struct emu_span *range = find_overlap(&ranges, address, 1);
    return range ? *range : (struct emu_span){0};
}

/* ---- Mappings ---- */

static uint64_t accessor_bit(const struct emu_device *device)
{
    return (uint64_t)1 << (device ? device->ordinal : EMU_MAX_DEVICES);
}

/* A mapping may lie across ranges that touch. */
static enum status check_reserved(const char *base, size_t size)
{
    for (size_t covered = 0; covered < size;) {
        const struct emu_span *range = find_overlap(&ranges, base + covered, 1);
        if (!range)
            return refuse(ST_INVALID_VALUE, "%p is not reserved", base + covered);
        covered = (size_t)(range->base + range->size - base);
    }
    return ST_OK;
}

enum status emu_mapping_create(char *base, size_t size, struct emu_piece *piece, size_t offset)
{
    TRY(check_units(base, size));
    if (offset || size != piece->size)
        return refuse(size > piece->size ? ST_INVALID_VALUE : ST_NOT_SUPPORTED,
                      "%zu bytes at %zu are not the whole memory", size, offset);
    TRY(check_reserved(base, size));
    if (find_overlap(&mappings, base, size))
        return refuse(ST_INVALID_VALUE, "something is mapped there already");
    struct emu_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return ST_NO_MEMORY;
    *mapping = (struct emu_mapping){.span = {base, size}, .piece = piece};
    if (!map_piece(mapping) || !tsearch(mapping, &mappings, compare_spans)) {
        reserve(base, size, MAP_FIXED);
        free(mapping);
        return ST_NO_MEMORY;
    }
    LIST_INSERT_HEAD(&piece->mappings, mapping, link);
    return ST_OK;
}

enum status emu_mapping_access(const void *address, const struct emu_device *device,
                               enum cudaMemAccessFlags *access)
{
    struct emu_mapping *mapping = NULL;
    TRY(find_mapping(address, &mapping));
    *access = mapping->writers & accessor_bit(device)   ? cudaMemAccessFlagsProtReadWrite
              : mapping->readers & accessor_bit(device) ? cudaMemAccessFlagsProtRead
                                                        : cudaMemAccessFlagsProtNone;
    return ST_OK;
}

static enum status check_run(const char *base, size_t size)
{
    TRY(check_units(base, size));
    struct emu_mapping *mapping = NULL;
    for (size_t at = 0; at < size; at += mapping->span.size) {
        TRY(find_mapping(base + at, &mapping));
        if (mapping->span.base != base + at || mapping->span.size > size - at)
            return refuse(ST_INVALID_VALUE, "the mapping at %p would be cut", mapping->span.base);
    }
    return ST_OK;
}

/* Queued copies were checked against the old access, and must not fault under the new. */
static void await_all_work(void)
{
    for (struct emu_context *context = NULL; (context = emu_context_next(context));) {
        emu_context_synchronize(context);
        if (!context->active)
            context = NULL;
    }
}

static enum status apply_access(struct emu_mapping *mapping)
{
    int protection = protection_of(mapping);
    if (mprotect(mapping->span.base, mapping->span.size, protection) != 0)
        return ST_NO_MEMORY;
    if (mapping->allocation && !protection) {
        emu_memory_free(mapping->allocation);
        mapping->allocation = NULL;
    } else if (!mapping->allocation && protection) {
        TRY(emu_memory_add_mapped(mapping->piece->device, mapping->span.base, mapping->span.size,
                                  &mapping->allocation));
    }
    if (mapping->allocation)
        mapping->allocation->read_only = !mapping->writers;
    return ST_OK;
}

enum status emu_mappings_allow(char *base, size_t size, const struct emu_device *device,
                               enum cudaMemAccessFlags access)
{
    EMU_ASSERT_LOCKED();
    bool writes = access == cudaMemAccessFlagsProtReadWrite;
    if (!writes && access > cudaMemAccessFlagsProtRead)
        return refuse(ST_INVALID_VALUE, "there is no access %d", access);
    if (!writes)
        await_all_work();
    TRY(check_run(base, size));
    uint64_t bit = accessor_bit(device);
    struct emu_mapping *mapping = NULL;
    for (size_t at = 0; at < size; at += mapping->span.size) {
        TRY(find_mapping(base + at, &mapping));
        if (!device && mapping->piece->device)
            return refuse(ST_NOT_SUPPORTED, "the host cannot reach a device's memory");
        mapping->readers = access ? mapping->readers | bit : mapping->readers & ~bit;
        mapping->writers = writes ? mapping->writers | bit : mapping->writers & ~bit;
        TRY(apply_access(mapping));
    }
    return ST_OK;
}

static bool cuts_mapping(const char *address)
{
    const struct emu_mapping *mapping = find_overlap(&mappings, address, 1);
    return mapping && mapping->span.base != address;
}

enum status emu_mappings_remove(char *base, size_t size)
{
    EMU_ASSERT_LOCKED();
    await_all_work();
    TRY(check_units(base, size));
    TRY(check_reserved(base, size));
    if (cuts_mapping(base) || cuts_mapping(base + size))
        return refuse(ST_INVALID_VALUE, "a mapping would be cut");
    for (struct emu_mapping *mapping; (mapping = find_overlap(&mappings, base, size));) {
        if (mapping->allocation)
            emu_memory_free(mapping->allocation);
        reserve(mapping->span.base, mapping->span.size, MAP_FIXED);
        tdelete(mapping, &mappings, compare_spans);
        LIST_REMOVE(mapping, link);
        free_if_unused(mapping->piece);
        free(mapping);
    }
    return ST_OK;
}
