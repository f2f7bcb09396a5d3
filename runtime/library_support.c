#include "include/library_support.h"

#include "emu/device/lock.h"
#include "emu/memory/memory.h"
#include "emu/stream/task.h"
#include "runtime/call.h"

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

bool hostwarp_private_reaches(const void *address, size_t size, bool writes)
{
    emu_lock();
    bool result = reaches(address, size, writes);
    emu_unlock();
    return result;
}

void hostwarp_private_fail_host_call(int error)
{
    emu_host_call_fail((enum status)error);
}

int hostwarp_private_swap_error(int error)
{
    int earlier = (int)thread_state.last_error;
    thread_state.last_error = (cudaError_t)error;
    return earlier;
}

struct emu_context *hostwarp_private_context(void)
{
    struct call call;
    enum status status = call_begin(&call, __func__, ABI_13, CONTEXT | UNRECORDED);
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
