/* Puts a group's calls in their streams. A communicator's calls become one operation in the stream
 * of the first, and its other streams wait on both sides of that. Communicators that would follow
 * each other in one stream share the operation, unless one needs the other's results. As on a card,
 * a communicator's operations run in the order of their calls, whatever their streams. */
#include "libs/nccl/call.h"

#include <stdlib.h>

/* What a call leaves as it found: the thread's device and last error. */
struct visit {
    int device, error;
    bool has_switched;
};

static struct visit enter_device(int device)
{
    struct visit visit = {.error = hostwarp_private_swap_error(cudaSuccess)};
    visit.has_switched = cudaGetDevice(&visit.device) == cudaSuccess && visit.device != device;
    if (visit.has_switched)
        cudaSetDevice(device);
    return visit;
}

static void leave_device(struct visit visit)
{
    if (visit.has_switched)
        cudaSetDevice(visit.device);
    hostwarp_private_swap_error(visit.error);
}

static bool has_event(cudaEvent_t *event)
{
    return *event || cudaEventCreateWithFlags(event, cudaEventDisableTiming) == cudaSuccess;
}

static bool follow(cudaStream_t later, cudaStream_t earlier, struct comm *comm)
{
    return later == earlier ||
           (has_event(&comm->joint) && cudaEventRecord(comm->joint, earlier) == cudaSuccess &&
            cudaStreamWaitEvent(later, comm->joint, 0) == cudaSuccess);
}

/* `capture` is the id of the stream's, or 0. */
static bool await_earlier_work(struct comm *comm, cudaStream_t stream, unsigned long long capture)
{
    cudaEvent_t event = capture ? comm->last_captured : comm->last_queued;
    return !event || (capture && capture != comm->capture) ||
           cudaStreamWaitEvent(stream, event, 0) == cudaSuccess;
}

static bool mark_work(struct comm *comm, cudaStream_t stream, unsigned long long capture)
{
    cudaEvent_t *event = capture ? &comm->last_captured : &comm->last_queued;
    comm->capture = capture ?: comm->capture;
    comm->context = hostwarp_private_context();
    return has_event(event) && cudaEventRecord(*event, stream) == cudaSuccess;
}

static bool repeats_last(const struct call *calls, size_t i)
{
    return i && calls[i].comm == calls[i - 1].comm && calls[i].stream == calls[i - 1].stream;
}

static ncclResult_t launch_batch(const struct call *calls, size_t count)
{
    struct lib_op op = {0}, other = {0};
    cudaStream_t stream = calls->stream;
    enum cudaStreamCaptureStatus state;
    unsigned long long capture = 0;
    bool works = lib_op_choose_stream(&op, stream) &&
                 (!op.graph || cudaStreamGetCaptureInfo(stream, &state, &capture, NULL, NULL, NULL,
                                                        NULL) == cudaSuccess);
    for (size_t i = 1; works && i < count; i++) {
        works = repeats_last(calls, i) || lib_op_choose_stream(&other, calls[i].stream);
        if (works && !repeats_last(calls, i) && other.graph != op.graph)
            return status_refuse(ncclInvalidUsage, calls[i].name,
                                 "the streams of a group are not all in the same capture");
    }
    for (size_t i = 0; works && i < count; i++)
        works = repeats_last(calls, i) || (await_earlier_work(calls[i].comm, stream, capture) &&
                                           follow(stream, calls[i].stream, calls[i].comm));
    for (size_t i = 0; works && i < count; i++)
        works = !calls[i].launched || cudaEventRecord(calls[i].launched, stream) == cudaSuccess;
    works = works && batch_submit(&op, calls, count);
    for (size_t i = 0; works && i < count; i++)
        works = repeats_last(calls, i) || (mark_work(calls[i].comm, stream, capture) &&
                                           follow(calls[i].stream, stream, calls[i].comm));
    if (works)
        return ncclSuccess;
    post_lock();
    for (size_t i = 0; i < count; i++) {
        if (!capture)
            comm_fail(calls[i].comm, ncclUnhandledCudaError, false,
                      "a CUDA error has kept rank %d from queueing %s", calls[i].comm->rank,
                      calls[i].name);
    }
    post_unlock();
    return status_refuse(ncclUnhandledCudaError, calls->name, "the stream cannot take work");
}

/* Moves the calls that go with the first to the front, and returns how many they are. */
static size_t gather_batch(struct call *calls, size_t count, bool is_shared)
{
    static _Atomic uint64_t last_round;
    uint64_t round = ++last_round;
    struct call first = *calls;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        struct call call = calls[i];
        bool is_alike = call.comm->device == first.comm->device && call.stream == first.stream;
        if (call.comm->sorted_in != round)
            call.comm->is_in_batch = is_shared ? is_alike : call.comm == first.comm;
        call.comm->sorted_in = round;
        if (call.comm->is_in_batch) {
            calls[i] = calls[taken];
            calls[taken++] = call;
        }
    }
    return taken;
}

static bool overlaps_target(const struct call *call, const char *buffer, size_t size)
{
    uintptr_t start = (uintptr_t)buffer, target = (uintptr_t)call->target;
    size_t target_size = call_bytes(call, patterns[call->signature.kind].target);
    return size && target_size && (start - target < target_size || target - start < size);
}

/* Whether one communicator's call uses what another's writes. */
static bool has_dependence(const struct call *calls, size_t count)
{
    size_t same = 0;
    while (same < count && calls[same].comm == calls->comm)
        same++;
    for (const struct call *one = calls; same < count && one < calls + count; one++) {
        const struct pattern *pattern = &patterns[one->signature.kind];
        for (const struct call *other = calls; other < calls + count; other++) {
            if (one->comm != other->comm &&
                (overlaps_target(other, one->source, call_bytes(one, pattern->source)) ||
                 overlaps_target(other, one->target, call_bytes(one, pattern->target))))
                return true;
        }
    }
    return false;
}

static int compare_places(const void *left, const void *right)
{
    const struct call *one = left, *other = right;
    return (one->place > other->place) - (one->place < other->place);
}

ncclResult_t launch_calls(struct call *calls, size_t count)
{
    ncclResult_t status = ncclSuccess;
    for (size_t taken; count; calls += taken, count -= taken) {
        taken = gather_batch(calls, count, true);
        if (has_dependence(calls, taken))
            taken = gather_batch(calls, taken, false);
        qsort(calls + taken, count - taken, sizeof *calls, compare_places);
        struct visit visit = enter_device(calls->comm->device);
        ncclResult_t own = launch_batch(calls, taken);
        leave_device(visit);
        status = status ?: own;
    }
    return status;
}

void launch_wait(struct comm *comm)
{
    /* Nothing tells us of the launches of a graph, so then all of the context's work must end. */
    if (comm->capture) {
        hostwarp_private_wait(comm->context);
    } else if (comm->last_queued) {
        enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        struct visit visit = enter_device(comm->device);
        cudaThreadExchangeStreamCaptureMode(&mode);
        cudaEventSynchronize(comm->last_queued);
        cudaThreadExchangeStreamCaptureMode(&mode);
        leave_device(visit);
    }
}

void launch_drop_events(struct comm *comm)
{
    cudaEvent_t *events[] = {&comm->joint, &comm->last_queued, &comm->last_captured};
    int error = hostwarp_private_swap_error(cudaSuccess);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (*events[i])
            cudaEventDestroy(*events[i]);
        *events[i] = NULL;
    }
    hostwarp_private_swap_error(error);
}
