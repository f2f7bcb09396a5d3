/* A record with shadow memory for each allocation, and a table from addresses to records.
 *
 * The heap gives each allocation units of its own, far from any other, and does not use them again
 * for a long time. So one entry for each unit is enough, and a kernel reads it without a lock. */
#include "emu/tools/check/defined.h"

#include "emu/memory/pool.h"

#include <stdlib.h>
#include <string.h>

enum { UNIT_BITS = 21, LEAF_BITS = 13, ADDRESS_BITS = 47, NEIGHBOURHOOD = 1 << 28 };

typedef struct record *_Atomic unit_entry;
static unit_entry *_Atomic leaves[1 << (ADDRESS_BITS - UNIT_BITS - LEAF_BITS)];
static LIST_HEAD(, record) live;

/* Registered and mapped memory lies anywhere, and may share a unit. */
static pthread_rwlock_t foreign_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct record **foreign;
static size_t foreign_count;

static unit_entry *entry_of(uintptr_t address, bool creates)
{
    if (address >> ADDRESS_BITS)
        return NULL;
    unit_entry *_Atomic *leaf = &leaves[address >> (UNIT_BITS + LEAF_BITS)];
    if (!*leaf && creates)
        *leaf = (unit_entry *)check_allocate(1 << LEAF_BITS, sizeof(unit_entry));
    return *leaf ? *leaf + (address >> UNIT_BITS) % (1 << LEAF_BITS) : NULL;
}

struct record *record_in_heap(uintptr_t address)
{
    unit_entry *entry = entry_of(address, false);
    return entry ? *entry : NULL;
}

struct record *record_near(uintptr_t address)
{
    struct record *record = record_in_heap(address);
    if (record || emu_heap_covers((const void *)address))
        return record;
    pthread_rwlock_rdlock(&foreign_lock);
    for (size_t i = 0; i < foreign_count && !record; i++)
        if (address - foreign[i]->shadow.base < foreign[i]->shadow.size)
            record = foreign[i];
    pthread_rwlock_unlock(&foreign_lock);
    return record;
}

struct record *record_first(void)
{
    return LIST_FIRST(&live);
}

static void enter_foreign(struct record *record)
{
    pthread_rwlock_wrlock(&foreign_lock);
    struct record **more =
        (struct record **)realloc((void *)foreign, (foreign_count + 1) * sizeof(void *));
    if (more) {
        foreign = more;
        foreign[foreign_count++] = record;
    }
    pthread_rwlock_unlock(&foreign_lock);
}

static void leave_foreign(const struct record *record)
{
    pthread_rwlock_wrlock(&foreign_lock);
    for (size_t i = 0; i < foreign_count; i++)
        if (foreign[i] == record)
            foreign[i] = foreign[--foreign_count];
    pthread_rwlock_unlock(&foreign_lock);
}

/* It also takes the free units around it, so that a stray access can be related to it. */
static void enter_units(struct record *record)
{
    const struct shadow *shadow = &record->shadow;
    uintptr_t end = shadow->base + shadow->size;
    for (uintptr_t at = shadow->base - NEIGHBOURHOOD; at < end + NEIGHBOURHOOD;
         at += 1 << UNIT_BITS) {
        unit_entry *entry = emu_heap_covers((const void *)at) ? entry_of(at, true) : NULL;
        bool is_own = at >= shadow->base && at >> UNIT_BITS <= (end - 1) >> UNIT_BITS;
        if (entry && (is_own || !*entry))
            *entry = record;
    }
}

static size_t history_bytes(const struct shadow *shadow)
{
    return history_cells(shadow->size) * sizeof(union cell);
}

void record_add(struct emu_allocation *allocation)
{
    struct record *record = allocation->watch = check_allocate(1, sizeof *record);
    if (!record)
        return;
    *record = (struct record){
        .shadow = {.base = (uintptr_t)allocation->base, .size = allocation->size},
        .kind = allocation->kind,
        .device = allocation->pool ? allocation->pool->device : allocation->context->device,
        .first_touched = UINTPTR_MAX,
        .internal = true,
        .allocated_by = report_caller(),
        .allocation = allocation};
    /* The host writes to every other kind without our knowledge. */
    bool is_in_heap = emu_heap_covers(allocation->base);
    if (CHECKS(UNINITIALIZED) && allocation->kind == EMU_MEMORY_DEVICE && is_in_heap)
        record->shadow.written = check_reserve(allocation->size);
    if ((CHECKS(RACE_GLOBAL) || CHECKS(RACE_STREAM)) && record->shadow.base % CHECK_WORD == 0)
        record->shadow.history = check_reserve(history_bytes(&record->shadow));
    LIST_INSERT_HEAD(&live, record, link);
    (is_in_heap ? enter_units : enter_foreign)(record);
}

void record_settle(void)
{
    for (struct record *record = LIST_FIRST(&live); record && !record->settled;
         record = LIST_NEXT(record, link)) {
        record->settled = true;
        record->internal = record->allocation->internal;
        record->all_written |= record->internal;
    }
}

/* A kernel that is still running may be looking at the shadows, so they go only when none is. */
void record_release(struct emu_allocation *allocation)
{
    static LIST_HEAD(, record) dying;
    struct record *record = allocation->watch;
    if (!record)
        return;
    record->freed = true;
    record->hidden = false;
    pages_unguard(record);
    record->allocation = NULL;
    leave_foreign(record);
    LIST_REMOVE(record, link);
    LIST_INSERT_HEAD(&dying, record, link);
    while (order_is_idle() && (record = LIST_FIRST(&dying))) {
        LIST_REMOVE(record, link);
        check_unreserve(record->shadow.written, record->shadow.size);
        check_unreserve(record->shadow.history, history_bytes(&record->shadow));
        record->shadow.written = NULL;
        record->shadow.history = NULL;
    }
}

void record_arguments(const struct emu_launch *launch)
{
    uint64_t pointer = 0;
    for (size_t at = 0; at + sizeof pointer <= launch->kernel->entry->param_bytes;
         at += sizeof pointer) {
        memcpy(&pointer, (const uint8_t *)launch->params + at, sizeof pointer);
        struct record *record = record_in_heap(pointer);
        if (record)
            record->given_to_user = true;
    }
}

/* ---- Copies and fills ---- */

static uint8_t *written_at(const struct record *record, uintptr_t address)
{
    return record && record->shadow.written && !record->all_written
               ? record->shadow.written + (address - record->shadow.base)
               : NULL;
}

static struct record *take_row(struct work *work, uintptr_t address, size_t size, bool writes)
{
    struct record *record = record_near(address);
    if (!record || record->freed || address - record->shadow.base > record->shadow.size ||
        size > record->shadow.size - (address - record->shadow.base))
        return NULL;
    if (record->kind != EMU_MEMORY_DEVICE)
        pages_note_touch(record, address, address + size - 1);
    pages_reveal(record);
    if (record->shadow.history && CHECKS(RACE_STREAM))
        race_transfer(work, record, address, size, writes);
    return record;
}

static uintptr_t row_of(const struct emu_region *region, const struct emu_extent *extent,
                        size_t row)
{
    return (uintptr_t)region->base + row % extent->height * region->pitch +
           row / extent->height * region->slice_pitch;
}

void record_transfer(const struct emu_op *op, struct work *work)
{
    bool copies = op->kind == EMU_OP_COPY;
    const struct emu_extent *extent = copies ? &op->copy.extent : &op->fill.extent;
    for (size_t row = 0; extent->width && row < extent->height * extent->depth; row++) {
        uintptr_t to = row_of(copies ? &op->copy.to : &op->fill.to, extent, row);
        uintptr_t from = copies ? row_of(&op->copy.from, extent, row) : 0;
        const struct record *origin = copies ? take_row(work, from, extent->width, false) : NULL;
        const uint8_t *source = written_at(origin, from);
        struct record *record = take_row(work, to, extent->width, true);
        uint8_t *target = written_at(record, to);
        if (target && (!source || origin->shadow.ever_written))
            record->shadow.ever_written = true;
        if (target && source) {
            memmove(target, source, extent->width);
            defined_lower_prefix(&record->shadow, to - record->shadow.base);
        } else if (target) {
            memset(target, 1, extent->width);
        }
    }
}
