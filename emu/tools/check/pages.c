/* Catches the host's accesses to memory that it must not use, by page protection.
 *
 * Device memory is protected whole. Pinned and managed memory is guarded where work that the host
 * has not waited for has used it. A system call fails on a protected page instead of faulting, so
 * a page is protected only against accesses that would be a race on every byte of it. Of a page
 * that the work has used in part, a snapshot is kept, in which the next call finds the host's
 * writes.
 *
 * The exception is a kernel's small result, which programs often read too early and seldom put
 * beside a buffer for system calls. Its page is protected until the host uses another part of it.
 *
 * Everything here needs the lock, except what workers call: pages_reveal and pages_note_touch. */
#include "emu/tools/check/check.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { MOST_GUARDS = 64, MOST_SNAPSHOTS = 8, OPEN = PROT_READ | PROT_WRITE };

/* Offsets in an allocation, each at a page's boundary or at one of its own ends. */
struct guard {
    size_t begin, end;
    uint32_t actor; /* the first of the work that the host has to wait for */
    int protection;
    uint8_t *snapshot; /* if the protection is OPEN */
    bool is_partial;   /* it is protected, though only some bytes would race */
};

struct guards {
    unsigned count;
    struct guard items[MOST_GUARDS];
};

static void protect(uintptr_t first, size_t size, int protection)
{
    mprotect((void *)(first - first % CHECK_PAGE), size + first % CHECK_PAGE, protection);
}

void pages_reveal(struct record *record)
{
    if (!record->hidden)
        return;
    protect(record->shadow.base, record->shadow.size, OPEN);
    record->hidden = false;
}

void pages_note_touch(struct record *record, uintptr_t first, uintptr_t last)
{
    for (uintptr_t old = record->first_touched;
         first < old && !atomic_compare_exchange_weak(&record->first_touched, &old, first);)
        ;
    for (uintptr_t old = record->last_touched;
         last > old && !atomic_compare_exchange_weak(&record->last_touched, &old, last);)
        ;
}

static void forget_touches(struct record *record)
{
    record->first_touched = UINTPTR_MAX;
    record->last_touched = 0;
}

/* Removes the guards whose work the host has seen end, and those that overlap the given bytes. */
static void lift_guards(struct record *record, size_t begin, size_t end)
{
    struct guards *guards = record->guards;
    unsigned kept = 0;
    for (unsigned i = 0; guards && i < guards->count; i++) {
        struct guard guard = guards->items[i];
        if ((guard.end <= begin || guard.begin >= end) && order_unseen(guard.actor))
            guards->items[kept++] = guard;
        else if (guard.snapshot)
            free(guard.snapshot);
        else if (record->hidden)
            protect(record->shadow.base + guard.begin, guard.end - guard.begin, OPEN);
    }
    if (guards)
        guards->count = kept;
}

void pages_unguard(struct record *record)
{
    pages_reveal(record);
    lift_guards(record, 0, SIZE_MAX);
    free(record->guards);
    record->guards = NULL;
    forget_touches(record);
}

void pages_lift_seen(void)
{
    for (struct record *record = record_first(); record; record = LIST_NEXT(record, link))
        lift_guards(record, 0, 0);
}

/* `*recent` saves a search for each word. */
static uint32_t unseen_user(union cell cell, const struct work **recent)
{
    if (!cell.actor || cell.strong)
        return 0;
    uint32_t actor = time_of(cell).actor;
    if (!*recent || !work_has_actor(*recent, actor))
        *recent = order_work_of(actor);
    return *recent && !(*recent)->seen_at && !(*recent)->release_count ? (*recent)->first_actor : 0;
}

/* The actor is 0 if no unseen work has used the page. */
static struct guard guard_for_page(const struct record *record, size_t begin)
{
    const struct shadow *shadow = &record->shadow;
    size_t end = begin + CHECK_PAGE - (shadow->base + begin) % CHECK_PAGE;
    struct guard guard = {begin, MIN(end, shadow->size), .protection = PROT_NONE};
    if (shadow->base + begin < record->first_touched ||
        shadow->base + guard.end - 1 > record->last_touched)
        guard.protection = OPEN;
    const struct work *recent[HISTORY_LENGTH] = {0};
    for (size_t at = begin; at < guard.end; at += CHECK_WORD) {
        uint32_t writer = unseen_user(*history_at(shadow, LAST_WRITE, at), &recent[LAST_WRITE]);
        uint32_t user =
            writer ? writer : unseen_user(*history_at(shadow, LAST_READ, at), &recent[LAST_READ]);
        guard.actor = guard.actor ? guard.actor : user;
        guard.protection |= !user || user != guard.actor ? OPEN : writer ? PROT_NONE : PROT_READ;
        if (guard.actor && guard.protection == OPEN)
            break;
    }
    return guard;
}

/* Whether the guard's work is a kernel that has written to the page, and the only one to use it. Of
 * the cells, only a kernel's have a site. */
static bool holds_small_result(const struct record *record, struct guard guard)
{
    const struct work *work = guard.actor ? order_work_of(guard.actor) : NULL;
    if (!work || work->kind != EMU_OP_KERNEL ||
        record->last_touched - record->first_touched >= CHECK_PAGE)
        return false;
    bool has_written = false;
    for (size_t at = guard.begin; at < guard.end; at += CHECK_WORD) {
        union cell write = *history_at(&record->shadow, LAST_WRITE, at);
        union cell read = *history_at(&record->shadow, LAST_READ, at);
        bool is_result = work_has_actor(work, time_of(write).actor);
        if (is_result ? write.strong
                      : (write.site || read.site) && !work_has_actor(work, time_of(read).actor))
            return false;
        has_written |= is_result;
    }
    return has_written;
}

static void add_guard(struct guards *guards, struct guard guard)
{
    unsigned snapshots = 0;
    for (unsigned i = 0; i < guards->count; i++)
        snapshots += guards->items[i].snapshot != NULL;
    struct guard *last = guards->count ? &guards->items[guards->count - 1] : NULL;
    if (last && guard.protection != OPEN && last->protection == guard.protection &&
        last->actor == guard.actor && last->end == guard.begin && !last->is_partial &&
        !guard.is_partial) {
        last->end = guard.end;
        return;
    }
    if (guards->count < MOST_GUARDS &&
        (guard.protection != OPEN ||
         (snapshots < MOST_SNAPSHOTS && (guard.snapshot = check_allocate(CHECK_PAGE, 1)))))
        guards->items[guards->count++] = guard;
}

static void guard_touched_pages(struct record *record)
{
    uintptr_t base = record->shadow.base;
    size_t begin = MAX(record->first_touched / CHECK_PAGE * CHECK_PAGE, base) - base;
    size_t end = record->last_touched + 1 - base;
    pages_reveal(record);
    lift_guards(record, begin, end);
    if (!record->guards && !(record->guards = check_allocate(1, sizeof *record->guards)))
        return;
    for (size_t at = begin; at < end;) {
        struct guard guard = guard_for_page(record, at);
        guard.is_partial = guard.protection != PROT_NONE && holds_small_result(record, guard);
        if (guard.is_partial)
            guard.protection = PROT_NONE;
        if (guard.actor)
            add_guard(record->guards, guard);
        at = guard.end;
    }
}

static void apply_guards(struct record *record)
{
    bool was_hidden = record->hidden;
    for (unsigned i = 0; record->guards && i < record->guards->count; i++) {
        const struct guard *guard = &record->guards->items[i];
        uintptr_t first = record->shadow.base + guard->begin;
        if (guard->snapshot) {
            memcpy(guard->snapshot, (const void *)first, guard->end - guard->begin);
        } else if (!was_hidden) {
            record->hidden = true;
            protect(first, guard->end - guard->begin, guard->protection);
        }
    }
}

void pages_hide(struct record *record, bool any_unseen)
{
    const struct shadow *shadow = &record->shadow;
    if (record->internal || record->freed || !emu_heap_covers((const void *)shadow->base))
        return;
    if (record->kind == EMU_MEMORY_DEVICE) {
        if (!record->hidden && CHECKS(DEVICE_POINTER_ON_HOST)) {
            record->hidden = true;
            protect(shadow->base, shadow->size, PROT_NONE);
        }
    } else if (!any_unseen) {
        pages_unguard(record);
    } else if (CHECKS(RACE_STREAM) && shadow->history) {
        if (record->last_touched)
            guard_touched_pages(record);
        forget_touches(record);
        apply_guards(record);
    }
}

void pages_admit(struct record *record, uintptr_t address, bool writes)
{
    size_t offset = address - record->shadow.base;
    for (unsigned i = 0; record->guards && i < record->guards->count; i++) {
        struct guard *guard = &record->guards->items[i];
        if (!guard->is_partial || offset - guard->begin >= guard->end - guard->begin ||
            !(guard->snapshot = check_allocate(CHECK_PAGE, 1)))
            continue;
        guard->is_partial = false;
        guard->protection = OPEN;
        protect(address, 1, OPEN);
        memcpy(guard->snapshot, (const void *)(record->shadow.base + guard->begin),
               guard->end - guard->begin);
        return;
    }
    protect(address, 1, writes ? OPEN : PROT_READ);
}

void pages_find_writes(struct record *record,
                       bool (*is_last)(const struct record *record, uintptr_t address))
{
    const uint8_t *bytes = (const uint8_t *)record->shadow.base;
    for (unsigned i = 0; record->guards && i < record->guards->count; i++) {
        const struct guard *guard = &record->guards->items[i];
        if (!guard->snapshot ||
            memcmp(guard->snapshot, bytes + guard->begin, guard->end - guard->begin) == 0)
            continue;
        for (size_t at = guard->begin; at < guard->end; at++)
            if (bytes[at] != guard->snapshot[at - guard->begin] &&
                is_last(record, record->shadow.base + at))
                return;
    }
}

const struct work *pages_protector(const struct record *record)
{
    for (unsigned i = 0; record->hidden && record->guards && i < record->guards->count; i++)
        if (!record->guards->items[i].snapshot)
            return order_unseen(record->guards->items[i].actor);
    return NULL;
}
