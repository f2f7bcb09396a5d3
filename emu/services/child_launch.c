/* The device runtime's launches, copies, streams and events. emu/exec/launch_tree.h runs them. */
#include "emu/device/lock.h"
#include "emu/exec/launch_tree.h"
#include "emu/services/service.h"
#include "include/cuda_memory.h"

#include <string.h>

enum { STREAM_NON_BLOCKING = 1, EVENT_DISABLE_TIMING = 2 };

enum status child_kernel(const struct service_call *call, uint64_t address,
                         struct emu_kernel **kernel)
{
    emu_lock();
    enum status status = emu_module_kernel_at(call->grid->config.module, address, kernel);
    emu_unlock();
    /* Device code seldom looks at errors, and must not seem to have done what we cannot do. */
    if (status != ST_OK && status != ST_INVALID_FUNCTION)
        service_fault(call, EMU_GRID_ILLEGAL_INSTRUCTION, "launch of a kernel that cannot run");
    return status;
}

static struct nested_stream stream_at(const struct service_call *call, unsigned index)
{
    return (struct nested_stream){service_argument(call, index),
                                  service_thread(call) / call->grid->block_threads};
}

/* ---- Launches ---- */

static void read_dim3(const struct service_call *call, unsigned index, uint32_t size[3])
{
    uint64_t words[] = {service_argument(call, index), service_argument(call, index + 1)};
    memcpy(size, words, 3 * sizeof *size);
}

/* The grid, the block and the shared memory are the arguments from `index` on. */
static struct emu_launch read_launch(const struct service_call *call, struct emu_kernel *kernel,
                                     unsigned index)
{
    struct emu_launch launch = {.kernel = kernel,
                                .dynamic_shared = (uint32_t)service_argument(call, index + 4),
                                .graph_exec = call->warp->grid->graph_exec};
    read_dim3(call, index, launch.grid_dim);
    read_dim3(call, index + 2, launch.block_dim);
    return launch;
}

static struct nested_buffer *new_buffer(const struct service_call *call, size_t size)
{
    struct nested_buffer *buffer = nested_buffer_create(call->grid->nested, size);
    if (!buffer)
        service_out_of_memory(call->warp);
    return buffer;
}

static enum status submit(const struct service_call *call, struct nested_buffer *buffer,
                          unsigned stream)
{
    emu_lock();
    enum status status = emu_launch_check(&buffer->launch);
    emu_unlock();
    if (status != ST_OK)
        return status == ST_INVALID_VALUE ? ST_INVALID_CONFIGURATION : status;
    return nested_launch(call->grid->nested, stream_at(call, stream), buffer,
                         call->context->limits[cudaLimitDevRuntimePendingLaunchCount]);
}

DEFINE_SERVICE(hw_get_launch_buffer, SERVICE_ACTS)
{
    struct emu_kernel *kernel = NULL;
    enum status status = child_kernel(call, service_argument(call, 0), &kernel);
    if (status != ST_OK) {
        nested_set_error(call->grid->nested, service_thread(call), status);
        return 0;
    }
    struct nested_buffer *buffer = new_buffer(call, kernel->entry->param_bytes);
    buffer->launch = read_launch(call, kernel, 1);
    return (uintptr_t)buffer->params;
}

DEFINE_SERVICE(hw_launch_buffer, SERVICE_API | SERVICE_ACTS)
{
    struct nested_buffer *buffer = nested_buffer_find(call->grid->nested, service_pointer(call, 0));
    if (!buffer || !buffer->launch.kernel)
        return refuse(ST_INVALID_VALUE, "that is no parameter buffer of this grid");
    return submit(call, buffer, 1);
}

/* The older pair of calls, in which the launch names the kernel and its shape. */
DEFINE_SERVICE(hw_get_parameter_buffer, SERVICE_ACTS)
{
    size_t size = service_argument(call, 1);
    return size > EMU_MAX_PARAM_BYTES ? 0 : (uintptr_t)new_buffer(call, size)->params;
}

DEFINE_SERVICE(hw_launch_device, SERVICE_API | SERVICE_ACTS)
{
    struct emu_kernel *kernel = NULL;
    TRY(child_kernel(call, service_argument(call, 0), &kernel));
    void *params = service_pointer(call, 1);
    struct nested_buffer *buffer =
        params ? nested_buffer_find(call->grid->nested, params) : new_buffer(call, 0);
    if (!buffer || buffer->size < kernel->entry->param_bytes)
        return refuse(ST_INVALID_VALUE, "the parameter buffer does not fit the kernel");
    buffer->launch = read_launch(call, kernel, 2);
    return submit(call, buffer, 7);
}

/* ---- Copies and fills ---- */

/* A worker will do the copy outside any kernel, where a bad address would end the process. */
static bool is_device_memory(const struct service_call *call,
                             const struct nested_transfer *transfer, const char *start,
                             size_t pitch)
{
    size_t span = 0;
    if (__builtin_mul_overflow(pitch, transfer->height - 1, &span) ||
        __builtin_add_overflow(span, transfer->width, &span))
        return false;
    emu_lock();
    const struct emu_allocation *allocation = emu_memory_find(start);
    bool holds = allocation && emu_memory_holds(allocation, start, span);
    emu_unlock();
    return holds || allocate_holds(call, start, span);
}

static enum status transfer(const struct service_call *call, unsigned stream,
                            struct nested_transfer what)
{
    if (!what.width || !what.height)
        return ST_OK;
    if (what.height > 1 &&
        (what.width > what.target_pitch || (!what.is_fill && what.width > what.source_pitch)))
        return refuse(ST_INVALID_PITCH, "rows of %zu bytes exceed the pitch", what.width);
    if (!is_device_memory(call, &what, what.target, what.target_pitch) ||
        (!what.is_fill && !is_device_memory(call, &what, what.source, what.source_pitch)))
        return refuse(ST_INVALID_VALUE, "a copy from device code needs global memory");
    return nested_transfer(call->grid->nested, stream_at(call, stream), &what);
}

static enum status check_direction(const struct service_call *call, unsigned index)
{
    uint32_t kind = (uint32_t)service_argument(call, index);
    if (kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return refuse(ST_INVALID_DIRECTION, "device code copies only within the device");
    return ST_OK;
}

DEFINE_SERVICE(hw_memcpy, SERVICE_API | SERVICE_ACTS)
{
    TRY(check_direction(call, 3));
    return transfer(call, 4,
                    (struct nested_transfer){.target = service_pointer(call, 0),
                                             .source = service_pointer(call, 1),
                                             .width = service_argument(call, 2),
                                             .height = 1});
}

DEFINE_SERVICE(hw_memcpy_2d, SERVICE_API | SERVICE_ACTS)
{
    TRY(check_direction(call, 6));
    return transfer(call, 7,
                    (struct nested_transfer){.target = service_pointer(call, 0),
                                             .target_pitch = service_argument(call, 1),
                                             .source = service_pointer(call, 2),
                                             .source_pitch = service_argument(call, 3),
                                             .width = service_argument(call, 4),
                                             .height = service_argument(call, 5)});
}

DEFINE_SERVICE(hw_memset, SERVICE_API | SERVICE_ACTS)
{
    return transfer(call, 3,
                    (struct nested_transfer){.is_fill = true,
                                             .target = service_pointer(call, 0),
                                             .value = (uint8_t)service_argument(call, 1),
                                             .width = service_argument(call, 2),
                                             .height = 1});
}

DEFINE_SERVICE(hw_memset_2d, SERVICE_API | SERVICE_ACTS)
{
    return transfer(call, 5,
                    (struct nested_transfer){.is_fill = true,
                                             .target = service_pointer(call, 0),
                                             .target_pitch = service_argument(call, 1),
                                             .value = (uint8_t)service_argument(call, 2),
                                             .width = service_argument(call, 3),
                                             .height = service_argument(call, 4)});
}

/* ---- Streams and events ---- */

static enum status create_handle(const struct service_call *call, enum nested_handle_kind kind)
{
    uint64_t *result = service_pointer(call, 0);
    uint64_t handle = 0;
    REQUIRE(result);
    TRY(nested_handle_create(call->grid->nested, kind, &handle));
    *result = handle;
    return ST_OK;
}

DEFINE_SERVICE(hw_stream_create, SERVICE_API | SERVICE_ACTS)
{
    if ((uint32_t)service_argument(call, 1) & ~STREAM_NON_BLOCKING)
        return refuse(ST_INVALID_VALUE, "unknown stream flags");
    return create_handle(call, NESTED_STREAM);
}

DEFINE_SERVICE(hw_stream_destroy, SERVICE_API | SERVICE_ACTS)
{
    return nested_handle_destroy(call->grid->nested, NESTED_STREAM, service_argument(call, 0));
}

DEFINE_SERVICE(hw_event_create, SERVICE_API | SERVICE_ACTS)
{
    if (!(service_argument(call, 1) & EVENT_DISABLE_TIMING))
        return refuse(ST_INVALID_VALUE, "an event in device code needs cudaEventDisableTiming");
    return create_handle(call, NESTED_EVENT);
}

DEFINE_SERVICE(hw_event_destroy, SERVICE_API | SERVICE_ACTS)
{
    return nested_handle_destroy(call->grid->nested, NESTED_EVENT, service_argument(call, 0));
}

DEFINE_SERVICE(hw_event_record, SERVICE_API | SERVICE_ACTS)
{
    return nested_record(call->grid->nested, stream_at(call, 1), service_argument(call, 0));
}

DEFINE_SERVICE(hw_stream_wait, SERVICE_API | SERVICE_ACTS)
{
    return nested_wait(call->grid->nested, stream_at(call, 0), service_argument(call, 1));
}
