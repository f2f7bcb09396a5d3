#include "runtime/call.h"

#include "emu/device/device.h"
#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "emu/observer.h"
#include "runtime/activity.h"
#include "runtime/error_log.h"

#include <stdio.h>

_Thread_local struct thread_state thread_state __attribute__((tls_model("initial-exec")));

enum status call_device(struct emu_device **device)
{
    return emu_device_find(thread_state.device, device);
}

enum status call_enter(struct call *call, struct emu_device *device)
{
    call->context = &device->primary;
    call->context->kept = true;
    return call->context->active ? call->context->reported_fault
                                 : emu_context_activate(call->context);
}

/* A context that the driver API has created and made current is the runtime's too. */
static enum status enter_current(struct call *call)
{
    call->context = thread_state.context;
    if (call->context && call->context != &call->context->device->primary)
        return call->context->active ? call->context->reported_fault : ST_CONTEXT_DESTROYED;
    struct emu_device *device = NULL;
    TRY(call_device(&device));
    thread_state.context = &device->primary;
    return call_enter(call, device);
}

/* The device's state may be half changed, and the interrupted code may even be inside malloc. */
static enum status lock_out(struct call *call)
{
    static atomic_bool reported;
    if (!atomic_exchange(&reported, true))
        (void)fputs("hostwarp: CUDA calls fail in a signal handler that has interrupted one; set a "
                    "flag in the handler, and clean up after it has returned\n",
                    stderr);
    call->locked_out = true;
    call->traced = false;
    return ST_NOT_PERMITTED;
}

enum status call_begin(struct call *call, const char *name, unsigned origin, enum call_rule rules)
{
    *call = (struct call){
        .name = name,
        .abi = origin & ABI_ALL,
        .rules = rules,
        .per_thread = origin & ORIGIN_PER_THREAD,
        .announced = origin & ORIGIN_ANNOUNCED,
        .traced = debug_enabled(DEBUG_API),
    };
    if (emu_lock_is_held)
        return lock_out(call);
    EMU_OBSERVE(call_coming, name);
    emu_lock();
    thread_state.calls++;
    EMU_OBSERVE(call_began, name);
    if (rules & DEVICES)
        TRY(emu_init());
    if ((rules & CONTEXT) != CONTEXT)
        return rules & UNSAFE ? emu_capture_check_unsafe() : ST_OK;
    TRY(enter_current(call));
    return rules & UNSAFE ? emu_capture_check_unsafe() : ST_OK;
}

cudaError_t call_error(const struct call *call, enum status status)
{
    /* CUDA 13 gave up the code for a launch's shape. */
    if (status == ST_INVALID_CONFIGURATION && call->abi == ABI_13)
        return cudaErrorInvalidValue;
    return (cudaError_t)status;
}

void call_leave(const struct call *call, enum status status)
{
    if (call->locked_out)
        return;
    if (status != ST_OK && emu_keeps_refusals)
        error_log_deliver(call->name);
    EMU_OBSERVE(call_ended, call->name, status);
    thread_state.calls--;
    emu_unlock();
}

cudaError_t call_end(struct call *call, enum status status)
{
    call_leave(call, status);
    cudaError_t error = call_error(call, status);
    if (status != ST_OK && status != ST_NOT_READY && !(call->rules & UNRECORDED))
        thread_state.last_error = error;
    if (call->announced)
        activity_end((int)error);
    return error;
}

cudaError_t call_missing(const char *name, atomic_bool *reported)
{
    if (!atomic_exchange(reported, true) || debug_enabled(DEBUG_API))
        hw_message("%s is not supported", name);
    return thread_state.last_error = cudaErrorNotSupported;
}
