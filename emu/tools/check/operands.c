/* Checks the memory that a library's call names. The call counts as one actor, as a copy does. */
#include "emu/tools/check/defined.h"

#include "emu/stream/library_call.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>

static void report_call(const struct work *work, enum finding_kind kind,
                        const struct record *record, const char *subject, const char *message)
{
    struct finding finding = {kind, .record = record};
    finding.kernel = work ? work->routine : NULL;
    finding.at.host_code = work ? work->queued_by : report_caller();
    if (!report_is_new(kind, finding.at.host_code, finding.kernel))
        return;
    (void)snprintf(finding.at.message, sizeof finding.at.message, "%s%s%s", subject,
                   *subject ? " " : "", message);
    report_finding(&finding);
}

/* An element counts as undefined only if all of its bytes are, so that padding does not. */
static bool find_undefined(struct shadow *shadow, size_t begin, size_t end, size_t element,
                           size_t *found)
{
    size_t prefix = defined_prefix(shadow);
    for (size_t at = begin; at < end && end > prefix; at = *found + element) {
        const uint8_t *gap = memchr(shadow->written + at, 0, end - at);
        if (!gap)
            return false;
        *found = at + (size_t)(gap - shadow->written - at) / element * element;
        if (!memchr(shadow->written + *found, 1, MIN(element, end - *found)))
            return true;
    }
    return false;
}

struct use {
    struct work *work;
    const struct library_operand *operand;
    const struct record *undefined_in; /* or NULL */
    uintptr_t undefined_at;
    bool has_value;
};

static void follow_definedness(struct use *use, struct record *record, size_t begin, size_t size)
{
    struct shadow *shadow = &record->shadow;
    const struct library_operand *operand = use->operand;
    size_t found = 0;
    if (operand->access & LIBRARY_READS && !(operand->access & LIBRARY_MAY_BE_UNSET)) {
        use->has_value = use->has_value || memchr(shadow->written + begin, 1, size);
        if (!use->undefined_in &&
            find_undefined(shadow, begin, begin + size, operand->element_size, &found)) {
            use->undefined_in = record;
            use->undefined_at = shadow->base + found;
        }
    }
    if (operand->access & LIBRARY_WRITES) {
        memset(shadow->written + begin, 1, size);
        shadow->ever_written = true;
    }
}

/* A stretch may cross from one mapping into the next. */
static void use_stretch(struct use *use, uintptr_t address, size_t size)
{
    unsigned access = use->operand->access;
    for (size_t part = 0; size; address += part, size -= part) {
        struct record *record = record_near(address);
        size_t begin = record ? address - record->shadow.base : 0;
        if (!record || begin >= record->shadow.size)
            return;
        part = MIN(size, record->shadow.size - begin);
        pages_reveal(record);
        if (!(access & (LIBRARY_READS | LIBRARY_WRITES)))
            continue;
        if (record->kind != EMU_MEMORY_DEVICE)
            pages_note_touch(record, address, address + part - 1);
        if (tracks_definedness(&record->shadow, record))
            follow_definedness(use, record, begin, part);
        else
            use->has_value = true;
        if (record->shadow.history && CHECKS(RACE_STREAM) && !(access & LIBRARY_IN_PART))
            race_transfer(use->work, record, address, part, access & LIBRARY_WRITES);
    }
}

void operand_used(struct emu_task *task, const struct library_operand *operand)
{
    struct use use = {task->watch, .operand = operand};
    uintptr_t first = (uintptr_t)operand->address;
    if (!use.work)
        return;
    sync_note_progress();
    if (operand->pitch == operand->width)
        use_stretch(&use, first, operand->width * operand->count);
    else
        for (size_t i = 0; i < (operand->pitch ? operand->count : 1); i++)
            use_stretch(&use, first + i * operand->pitch, operand->width);
    if (!use.undefined_in || (use.has_value && operand->access & LIBRARY_IN_PART))
        return;
    if ((operand->access & LIBRARY_BY_FRAMEWORK || callers_framework(use.work->queued_by)) &&
        !use.undefined_in->given_to_user)
        return;
    char message[128];
    (void)snprintf(message, sizeof message,
                   "is read, but nothing has written the bytes at offset %zu of its allocation",
                   (size_t)(use.undefined_at - use.undefined_in->shadow.base));
    report_call(use.work, FINDING_UNINITIALIZED, use.undefined_in, operand->name, message);
}

void operand_refused(struct emu_task *task, const struct library_operand *operand,
                     enum status fault, const char *why)
{
    uintptr_t address = (uintptr_t)operand->address;
    const struct record *record = record_near(address);
    enum finding_kind kind = FINDING_OUT_OF_BOUNDS;
    unsigned char resident = 0;
    if (fault == ST_MISALIGNED) {
        kind = FINDING_MISALIGNED;
    } else if (record && record->freed && address - record->shadow.base < record->shadow.size) {
        kind = FINDING_USE_AFTER_FREE;
        why = "lies in an allocation that has been freed";
    } else if (!record && !emu_heap_covers(operand->address) &&
               mincore((void *)(address - address % CHECK_PAGE), 1, &resident) == 0) {
        kind = FINDING_HOST_POINTER;
    }
    report_call(task->watch, kind, record, operand->name, why);
}

void operand_reported(struct emu_task *task, const char *kind, const char *message)
{
    static const char *const names[] = {
#define KIND(id, name, summary) name,
#include "base/finding.def"
#undef KIND
    };
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        if (strcmp(kind, names[i]) == 0)
            report_call(task ? task->watch : NULL, (enum finding_kind)i, NULL, "", message);
}
