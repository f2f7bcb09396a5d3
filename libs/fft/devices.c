/* Complex transforms whose data are shared out among several devices. The pieces are put together
 * in host memory, transformed there, and shared out again. */
#include "libs/fft/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum format { FORMAT_INPUT, FORMAT_OUTPUT, FORMAT_INPLACE, FORMAT_SHUFFLED };
enum copy_kind { HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE };
enum { DESCRIPTOR_ROOM = 64 };

/* A cudaLibXtDesc, and behind it the cudaXtDesc that it points to. */
struct descriptor {
    int version;
    struct pieces {
        int version, count, devices[DESCRIPTOR_ROOM];
        char *data[DESCRIPTOR_ROOM];
        size_t sizes[DESCRIPTOR_ROOM];
        void *state;
    } *pieces;
    int library, format;
    void *plan;
    struct pieces own_pieces;
};

/* The data as [outer][divided][run] bytes, of which each device has a range of the middle index. */
struct division {
    int64_t outer, divided, run;
};

/* Batches are divided, or else the slowest axis. A single transform of rank 2 or 3 is divided along
 * its second axis once it is "shuffled". One of rank 1 stays in its natural order. */
static struct division division_of(const struct fft_shape *shape, enum format format)
{
    const int64_t *sizes = shape->sizes + MAX_RANK - shape->rank;
    struct division division = {1, shape->batch > 1 ? shape->batch : sizes[0], 0};
    if (shape->batch == 1 && shape->rank > 1 && format == FORMAT_SHUFFLED)
        division = (struct division){sizes[0], sizes[1], 0};
    division.run = shape->batch * shape->in.distance / division.outer / division.divided *
                   (int64_t)number_size(shape->in.type);
    return division;
}

/* The bytes of one value of the outer index on this device. The first devices get the remainder. */
static size_t share_of(struct division division, int count, int index)
{
    return (division.divided / count + (index < division.divided % count)) * division.run;
}

static size_t whole_size(const struct fft_shape *shape)
{
    return shape->batch * shape->in.distance * number_size(shape->in.type);
}

static bool exchange(const struct lib_op *op, const struct fft_shape *shape,
                     const struct pieces *pieces, enum format format, char *whole,
                     enum access access)
{
    struct division division = division_of(shape, format);
    for (int i = 0; i < pieces->count; i++) {
        size_t size = division.outer * share_of(division, pieces->count, i);
        if (!lib_op_may_access(op, "a device's piece", pieces->data[i], size, 1, access))
            return false;
    }
    for (int64_t outer = 0; outer < division.outer; outer++) {
        for (int i = 0; i < pieces->count; i++) {
            size_t size = share_of(division, pieces->count, i);
            char *piece = pieces->data[i] + outer * size;
            if (size)
                memcpy(access == WRITES ? piece : whole, access == WRITES ? whole : piece, size);
            whole += size;
        }
    }
    return true;
}

/* The data go from a descriptor or the program's array, through a transform if there is a
 * direction, to a descriptor or that array. */
struct passage {
    struct lib_op op;
    const struct fft_plan *plan;
    struct descriptor *from, *to;
    char *array;
    int direction;
    enum format result_format;
};

static bool run_passage(const struct lib_op *op)
{
    const struct passage *passage = (const struct passage *)op;
    const struct descriptor *from = passage->from, *to = passage->to;
    const struct fft_shape *shape = &passage->plan->shape;
    struct lib_op on_host = {.name = op->name, .on_host = true};
    if (passage->array && !lib_op_may_access(&on_host, "the host's array", passage->array,
                                             whole_size(shape), 1, to ? READS : WRITES))
        return false;
    char *own = passage->array ? NULL : malloc(whole_size(shape));
    struct fft_array whole = {passage->array ?: own, shape->in};
    bool done =
        whole.data &&
        (!from || exchange(op, shape, from->pieces, from->format, whole.data, READS)) &&
        (!passage->direction ||
         fft_transform(passage->plan, &whole, &whole, passage->direction == FFT_INVERSE)) &&
        (!to || exchange(op, shape, to->pieces, passage->result_format, whole.data, WRITES));
    free(own);
    return done;
}

static const struct fft_handle *find_shared_plan(int number)
{
    const struct fft_handle *handle = fft_handle_find(number);
    return handle && handle->plan && handle->device_count ? handle : NULL;
}

static bool wait_for_devices(const struct fft_handle *handle)
{
    int current = 0;
    bool idle = cudaGetDevice(&current) == cudaSuccess;
    for (int i = 0; idle && i < handle->device_count; i++)
        idle = cudaSetDevice(handle->devices[i]) == cudaSuccess &&
               cudaDeviceSynchronize() == cudaSuccess;
    return cudaSetDevice(current) == cudaSuccess && idle;
}

EXPORTED int cufftXtSetGPUs(int number, int count, const int *devices)
{
    struct fft_handle *handle = fft_handle_find(number);
    if (!handle || handle->plan)
        return stand_in_refuse(FFT_INVALID_PLAN, __func__, "no such handle, or it has a plan");
    int present = 0;
    if (count < 2 || count > MAX_DEVICES || !devices || cudaGetDeviceCount(&present) != cudaSuccess)
        return stand_in_refuse(FFT_INVALID_VALUE, __func__, "it takes 2 to 16 devices");
    for (int i = 0; i < count; i++) {
        if (devices[i] < 0 || devices[i] >= present)
            return FFT_INVALID_DEVICE;
        handle->devices[i] = devices[i];
    }
    handle->device_count = count;
    return FFT_SUCCESS;
}

EXPORTED int cufftXtFree(struct descriptor *descriptor)
{
    for (int i = 0; descriptor && i < descriptor->pieces->count; i++)
        cudaFree(descriptor->pieces->data[i]);
    free(descriptor);
    return FFT_SUCCESS;
}

EXPORTED int cufftXtMalloc(int number, struct descriptor **result, unsigned format)
{
    const struct fft_handle *handle = find_shared_plan(number);
    if (!handle)
        return FFT_INVALID_PLAN;
    if (!result)
        return FFT_INVALID_VALUE;
    if (format > FORMAT_SHUFFLED)
        return stand_in_report(FFT_NOT_SUPPORTED, "%s: format %u is not supported", __func__,
                               format);
    int current = 0;
    struct descriptor *descriptor = calloc(1, sizeof(*descriptor));
    if (!descriptor)
        return FFT_ALLOC_FAILED;
    descriptor->format = (int)format;
    struct pieces *pieces = descriptor->pieces = &descriptor->own_pieces;
    pieces->count = handle->device_count;
    struct division natural = division_of(&handle->plan->shape, FORMAT_INPLACE);
    struct division shuffled = division_of(&handle->plan->shape, FORMAT_SHUFFLED);
    bool made = cudaGetDevice(&current) == cudaSuccess;
    for (int i = 0; made && i < pieces->count; i++) {
        pieces->devices[i] = handle->devices[i];
        pieces->sizes[i] = MAX(share_of(natural, pieces->count, i),
                               share_of(shuffled, pieces->count, i) * shuffled.outer);
        made = cudaSetDevice(pieces->devices[i]) == cudaSuccess &&
               cudaMalloc((void **)&pieces->data[i], pieces->sizes[i]) == cudaSuccess;
    }
    cudaSetDevice(current);
    if (!made)
        cufftXtFree(descriptor);
    *result = made ? descriptor : NULL;
    return made ? FFT_SUCCESS : FFT_ALLOC_FAILED;
}

/* It follows the earlier work of all devices, takes its turn in the plan's stream, and has ended
 * when this returns. So it is also ordered against whatever the other devices do next. */
static bool run_in_turn(const char *name, const struct fft_handle *handle, struct passage passage)
{
    passage.op = (struct lib_op){.name = name, .run = run_passage};
    passage.plan = handle->plan;
    if (passage.to && (!passage.from || handle->plan->shape.batch > 1))
        passage.result_format = passage.to->format;
    else if (passage.to)
        passage.result_format = passage.direction && passage.from->format != FORMAT_SHUFFLED
                                    ? FORMAT_SHUFFLED
                                    : FORMAT_INPLACE;
    if (!lib_op_choose_stream(&passage.op, handle->stream) || !wait_for_devices(handle) ||
        !lib_op_run_in_turn(&passage.op))
        return false;
    if (passage.to)
        passage.to->format = passage.result_format;
    return true;
}

EXPORTED int cufftXtMemcpy(int number, void *to, void *from, unsigned kind)
{
    const struct fft_handle *handle = find_shared_plan(number);
    if (!handle)
        return FFT_INVALID_PLAN;
    if (!to || !from || kind > DEVICE_TO_DEVICE)
        return stand_in_refuse(FFT_INVALID_VALUE, __func__, "NULL, or an unknown kind of copy");
    struct passage copy = {.from = kind == HOST_TO_DEVICE ? NULL : from,
                           .to = kind == DEVICE_TO_HOST ? NULL : to};
    copy.array = !copy.from ? from : !copy.to ? to : NULL;
    return run_in_turn(__func__, handle, copy) ? FFT_SUCCESS : FFT_INTERNAL_ERROR;
}

static int execute(const char *name, int number, enum number_type type, struct descriptor *input,
                   struct descriptor *output, int direction)
{
    const struct fft_handle *handle = find_shared_plan(number);
    if (!handle)
        return FFT_INVALID_PLAN;
    if (!input || !output || abs(direction) != 1 ||
        (type != NO_TYPE && type != handle->plan->shape.in.type))
        return stand_in_refuse(FFT_INVALID_VALUE, name, "NULL, or a wrong direction or type");
    struct passage transform = {.from = input, .to = output, .direction = direction};
    return run_in_turn(name, handle, transform) ? FFT_SUCCESS : FFT_EXEC_FAILED;
}

#define EXECUTE(name, type)                                                            \
    EXPORTED int name(int number, struct descriptor *input, struct descriptor *output, \
                      int direction)                                                   \
    {                                                                                  \
        return execute(__func__, number, type, input, output, direction);              \
    }
EXECUTE(cufftXtExecDescriptor, NO_TYPE)
EXECUTE(cufftXtExecDescriptorC2C, C_32F)
EXECUTE(cufftXtExecDescriptorZ2Z, C_64F)
