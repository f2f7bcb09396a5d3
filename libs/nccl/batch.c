/* The work in a stream: the calls of a group, which all make progress together. */
#include "libs/nccl/call.h"
#include "libs/nccl/reduce.h"

#include <stdlib.h>
#include <string.h>

/* The calls are sorted into lanes. */
struct batch {
    bool has_run;
    size_t count;
    struct call calls[];
};

struct batch_op {
    struct lib_op op;
    struct batch *batch;
};

/* A communicator's share of a batch that is running. */
struct part {
    struct comm *comm;
    struct lane *lanes, *end;
    struct stall stall;
    bool is_done;
};

static int lane_number(const struct signature *signature)
{
    return is_collective(signature) ? 0 : 1 + 2 * signature->root + (signature->kind == RECEIVE);
}

static int compare_lanes(const struct call *one, const struct call *other)
{
    if (one->comm != other->comm)
        return one->comm->box < other->comm->box ? -1 : 1;
    return lane_number(&one->signature) - lane_number(&other->signature);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *one = left, *other = right;
    return compare_lanes(one, other) ?: (one->place > other->place) - (one->place < other->place);
}

/* Returns the end of the parts. */
static struct part *lay_out(const struct batch *batch, struct part *parts, struct lane *lanes)
{
    for (const struct call *call = batch->calls; call < batch->calls + batch->count; call++) {
        bool is_first = call == batch->calls;
        if (is_first || call->comm != call[-1].comm)
            *parts++ = (struct part){call->comm, .lanes = lanes};
        if (is_first || compare_lanes(call, call - 1))
            *lanes++ = (struct lane){.call = call};
        lanes[-1].end = call + 1;
        parts[-1].end = lanes;
    }
    return parts;
}

static bool may_access(const struct call *call, const char *what, const void *buffer, size_t bytes,
                       enum access access)
{
    size_t size = elements[call->signature.type].size;
    return !bytes || lib_op_may_access(&(struct lib_op){.name = call->name}, what, buffer,
                                       bytes / size, size, access);
}

static bool may_access_all(const struct call *call)
{
    const struct pattern *pattern = &patterns[call->signature.kind];
    const void *scalar = call->premul.on_device;
    const enum access copies = READS | (enum access)LIBRARY_MAY_BE_UNSET;
    return may_access(call, "sendbuff", call->source, call_bytes(call, pattern->source),
                      pattern->reduces ? READS : copies) &&
           may_access(call, "recvbuff", call->target, call_bytes(call, pattern->target), WRITES) &&
           may_access(call, "scalar", scalar, scalar ? elements[call->signature.type].size : 0,
                      READS);
}

/* Returns whether it has moved. */
static bool step(struct part *part)
{
    struct comm *comm = part->comm;
    for (int i = 0; i < comm->count; i++)
        comm->peers[i].awaited_by = NULL;
    bool has_moved = false;
    part->is_done = true;
    for (struct lane *lane = part->lanes; lane < part->end; lane++) {
        if (lane->call < lane->end && !comm->is_stopped)
            has_moved |= lane_step(lane);
        part->is_done &= lane->call == lane->end;
    }
    if (has_moved)
        part->stall = (struct stall){.start = post_clock()};
    else if (!part->is_done)
        stall_examine(comm, &part->stall);
    return has_moved;
}

static void make_progress(struct part *parts, const struct part *end)
{
    for (bool has_work = true; has_work;) {
        bool has_moved = false;
        has_work = false;
        for (struct part *part = parts; part < end; part++) {
            has_moved |= step(part);
            has_work |= !part->is_done && !part->comm->is_stopped;
        }
        if (has_work && !has_moved)
            post_wait();
    }
}

/* Events order a communicator's batches, but not the launches of graphs that hold them. */
static void claim(struct part *parts, const struct part *end)
{
    for (const struct part *part = parts; part < end;) {
        if (part++->comm->is_running) {
            post_wait();
            part = parts;
        }
    }
    for (struct part *part = parts; part < end; part++) {
        part->comm->is_running = true;
        part->stall.start = post_clock();
    }
}

/* On a card, failed work holds its stream until the program aborts the communicator, and the
 * context survives. We wait for that too, but not for ever, and return whether it has come. If not,
 * the program would take the buffers for results, so it must get a sticky error. */
static bool await_abort(const struct comm *comm)
{
    uint64_t start = post_clock();
    while (!comm->is_released && !comm_is_exiting() &&
           !status_is_overdue(post_clock() - start, comm->is_noticed ? FOR_ABORT : FOR_NOTICE))
        post_wait();
    return comm->is_released;
}

/* Returns false if the context must fail. */
static bool conclude(const struct lib_op *op, const struct part *part, bool was_stopped)
{
    struct comm *comm = part->comm;
    if (part->is_done) {
        comm_settle(comm);
        return true;
    }
    struct farewell end = comm->end;
    if (was_stopped && op->graph && end.is_mismatch && !end.status) {
        status_report(ncclInvalidUsage, "a graph holds %s, but %s", op->name, end.why);
        return false;
    }
    if (!was_stopped && end.status && end.is_mismatch) {
        post_unlock();
        hostwarp_private_report(MISMATCH_FINDING, end.why);
        post_lock();
    }
    if (!end.status)
        return true;
    comm_see_off(comm);
    return await_abort(comm);
}

static bool run_parts(const struct lib_op *op, struct batch *batch, struct part *parts,
                      struct part *end)
{
    claim(parts, end);
    batch->has_run = true;
    bool was_stopped = true, succeeds = true;
    for (const struct call *call = batch->calls; call < batch->calls + batch->count; call++) {
        /* The buffers of aborted work may be gone. */
        if (call->comm->is_stopped)
            continue;
        was_stopped = false;
        post_unlock();
        succeeds = succeeds && may_access_all(call);
        post_lock();
    }
    if (succeeds)
        make_progress(parts, end);
    for (const struct part *part = parts; part < end; part++) {
        if (succeeds)
            succeeds = conclude(op, part, was_stopped);
        else if (!part->is_done)
            comm_fail(part->comm, ncclUnhandledCudaError, false,
                      "the work of rank %d in %s has faulted", part->comm->rank, op->name);
        part->comm->is_running = false;
    }
    post_wake();
    return succeeds;
}

static bool run(const struct lib_op *op)
{
    struct batch *batch = ((const struct batch_op *)op)->batch;
    struct part *parts = calloc(batch->count, sizeof *parts);
    struct lane *lanes = calloc(batch->count, sizeof *lanes);
    bool succeeds = parts && lanes;
    post_lock();
    if (succeeds && !run_parts(op, batch, parts, lay_out(batch, parts, lanes)))
        succeeds = lib_op_fail(FAULT_LAUNCH_FAILURE);
    post_unlock();
    free(parts);
    free(lanes);
    return succeeds;
}

/* A context that has failed drops its work, which the other ranks would wait for. */
static void release(struct lib_op *op)
{
    struct batch *batch = ((struct batch_op *)op)->batch;
    post_lock();
    for (const struct call *call = batch->calls; call < batch->calls + batch->count; call++) {
        if (!batch->has_run && !op->graph)
            comm_fail(call->comm, ncclUnhandledCudaError, false,
                      "a CUDA error has kept rank %d from running %s", call->comm->rank,
                      call->name);
        comm_release(call->comm);
    }
    post_unlock();
    free(batch);
}

bool batch_submit(const struct lib_op *op, const struct call *calls, size_t count)
{
    struct batch *batch = malloc(sizeof *batch + count * sizeof *calls);
    if (!batch)
        return false;
    *batch = (struct batch){.count = count};
    memcpy(batch->calls, calls, count * sizeof *calls);
    qsort(batch->calls, count, sizeof *calls, compare_calls);
    post_lock();
    for (size_t i = 0; i < count; i++)
        calls[i].comm->references++;
    post_unlock();
    struct batch_op queued = {*op, batch};
    queued.op.name = calls->name;
    queued.op.run = run;
    queued.op.release = release;
    queued.op.waits = true;
    return lib_op_submit_copy(&queued.op, sizeof queued);
}
