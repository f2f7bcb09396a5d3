#include "include/library_support.h"

#include "base/debug.h"
#include "emu/device/module.h"
#include "emu/memory/memory.h"
#include "emu/observer.h"
#include "emu/stream/library_call.h"
#include "runtime/activity.h"
#include "runtime/resolve.h"

#include <stdio.h>

static const enum call_rule rules = CONTEXT | UNRECORDED;

int hostwarp_private_submit(void *stream, struct library_call *call)
{
    struct emu_op op = {.kind = EMU_OP_LIBRARY_CALL, .call = call};
    call->references = 1;
    struct call entry;
    enum status status = call_begin(&entry, call->name, ABI_13, rules);
    if (status == ST_OK)
        status = submit_to(&entry, stream, &op);
    emu_op_drop(&op);
    return call_end(&entry, status);
}

int hostwarp_private_begin(void *stream, const char *name)
{
    struct call call;
    struct emu_stream *found = NULL;
    unsigned origin = ABI_13 | activity_begin_library(name, stream);
    enum status status = call_begin(&call, name, origin, rules);
    if (status == ST_OK)
        status = resolve_stream(&call, stream, &found);
    if (status == ST_OK)
        status = emu_library_call_begin(found, name);
    return call_end(&call, status);
}

void hostwarp_private_end(int fault)
{
    emu_lock();
    emu_library_call_end((enum status)fault);
    emu_unlock();
}

/* ---- Operands ---- */

/* Memory whose release is queued behind the work still counts. Only mappings can adjoin. */
static bool reaches(const char *address, size_t size, bool writes)
{
    for (;;) {
        const struct emu_allocation *allocation = emu_memory_find_kept(address);
        if (!allocation || (writes && allocation->read_only))
            return false;
        size_t rest = (size_t)(allocation->base + allocation->size - address);
        if (size <= rest || !allocation->mapped)
            return size <= rest;
        address += rest;
        size -= rest;
    }
}

static size_t span_of(const struct library_operand *operand)
{
    size_t span = 0;
    if (__builtin_mul_overflow(operand->count - 1, operand->pitch, &span) ||
        __builtin_add_overflow(span, operand->width, &span))
        return SIZE_MAX;
    return span;
}

/* What lies between the stretches is never touched, so each may have an allocation of its own. */
static bool reaches_operand(const struct library_operand *operand)
{
    const char *address = operand->address;
    bool writes = operand->access & LIBRARY_WRITES;
    if (operand->access & LIBRARY_ON_HOST && address && !emu_heap_covers(address))
        return true;
    if (reaches(address, span_of(operand), writes))
        return true;
    for (size_t i = 0; i < operand->count; i++) {
        if (!reaches(address + i * operand->pitch, operand->width, writes))
            return false;
    }
    return true;
}

static enum status judge_operand(const struct library_operand *operand, char *why, size_t size)
{
    const void *address = operand->address;
    if (reaches_operand(operand)) {
        if ((uintptr_t)address % operand->alignment == 0)
            return ST_OK;
        snprintf(why, size, "(%p) is not aligned to %zu bytes", address, operand->alignment);
        return ST_MISALIGNED;
    }
    if (!reaches(address, 1, false))
        snprintf(why, size, "(%p) is not memory that the device can reach", address);
    else if (!reaches(address, span_of(operand), false))
        snprintf(why, size, "(%zu bytes at %p) runs past the end of its allocation",
                 span_of(operand), address);
    else
        snprintf(why, size, "(%p) is read-only", address);
    return ST_ILLEGAL_ADDRESS;
}

int hostwarp_private_access(const char *routine, const struct library_operand *operand)
{
    if (!operand->width || !operand->count)
        return ST_OK;
    struct emu_task *task = emu_library_call_running();
    char why[128] = "";
    emu_lock();
    enum status fault = judge_operand(operand, why, sizeof why);
    if (task && fault == ST_OK)
        EMU_OBSERVE(operand_used, task, operand);
    else if (task)
        EMU_OBSERVE(operand_refused, task, operand, fault, why);
    emu_unlock();
    if (fault != ST_OK)
        hw_message("%s: %s %s", routine, operand->name, why);
    return fault;
}

bool hostwarp_private_is_checked(void)
{
    return EMU_OBSERVES(operand_used) && emu_library_call_running();
}

void hostwarp_private_report(const char *kind, const char *message)
{
    emu_lock();
    EMU_OBSERVE(library_reported, emu_library_call_running(), kind, message);
    emu_unlock();
}

/* ---- Threads ---- */

void hostwarp_private_share(size_t count, void (*run)(void *data, size_t piece), void *data)
{
    emu_library_call_share(count, run, data);
}

void hostwarp_private_take_workers(void)
{
    emu_library_call_take_workers();
}

unsigned hostwarp_private_worker_count(void)
{
    return emu_workers_limit() ?: 1;
}

const char *hostwarp_private_card(void)
{
    struct emu_card card;
    struct emu_device *device = NULL;
    emu_lock();
    if (emu_device_count() && emu_device_find(0, &device) == ST_OK)
        card = device->card;
    else
        emu_libraries_choose_card(&card, false);
    emu_unlock();
    return card.id;
}

/* ---- The calling thread ---- */

int hostwarp_private_swap_error(int error)
{
    int earlier = (int)thread_state.last_error;
    thread_state.last_error = (cudaError_t)error;
    return earlier;
}

struct emu_context *hostwarp_private_context(void)
{
    struct call call;
    enum status status = call_begin(&call, __func__, ABI_13, rules);
    struct emu_context *context = status == ST_OK ? call.context : NULL;
    call_end(&call, status);
    return context;
}

void hostwarp_private_wait(struct emu_context *context)
{
    /* A signal handler that calls `exit` may have interrupted the lock's holder. */
    if (!context || emu_lock_is_held)
        return;
    emu_lock();
    emu_context_synchronize(context);
    emu_unlock();
}
