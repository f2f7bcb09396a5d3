/* The entry points that move data, and the operators that a program makes. */
#include "libs/nccl/group.h"
#include "libs/nccl/reduce.h"

#include <stdlib.h>
#include <string.h>

/* ncclCollConfig_t. All but the event only tunes a GPU's kernels. */
struct call_config {
    struct versioned head;
    const void *extensions;
    int block_limits[4];
    const char *algorithms;
    int insists_on_algorithms, block_policy;
    uint64_t tag;
    cudaEvent_t launched;
};

static struct premul *find_premul(const struct comm *comm, int reduction)
{
    bool exists = reduction >= PREMUL_SUM && reduction - PREMUL_SUM < comm->premul_count &&
                  comm->premuls[reduction - PREMUL_SUM].exists;
    return exists ? &comm->premuls[reduction - PREMUL_SUM] : NULL;
}

/* Returns what is wrong with the arguments, or NULL. */
static const char *complete(struct call *call, const struct call_config *config)
{
    struct signature *signature = &call->signature;
    size_t bytes = 0;
    if (signature->root < 0 || signature->root >= call->comm->count)
        return "the root or the peer is not a rank";
    if ((unsigned)signature->type >= TYPE_COUNT)
        return "datatype is unknown";
    if (__builtin_mul_overflow(signature->count, elements[signature->type].size * call->comm->count,
                               &bytes))
        return "count is too large";
    if (config && !is_initialized(&config->head, offsetof(struct call_config, launched)))
        return "config has not been set to NCCL_COLLCONFIG_INITIALIZER";
    if ((unsigned)signature->reduction < PREMUL_SUM)
        return NULL;
    const struct premul *premul = find_premul(call->comm, (int)signature->reduction);
    if (!premul || premul->type != signature->type)
        return "op is not an operator of this communicator and type";
    call->premul = *premul;
    signature->reduction = PREMUL_SUM;
    return NULL;
}

static ncclResult_t add(struct call *call, const struct call_config *config)
{
    RETURN_ON_FAILURE(comm_check(call->name, call->comm, WORKING));
    const char *fault = complete(call, config);
    if (fault)
        return status_refuse(ncclInvalidArgument, call->name, fault);
    if (config && config->head.size >= sizeof *config)
        call->launched = config->launched;
    return group_add_call(call);
}

static ncclResult_t enqueue(struct call call, const struct call_config *config)
{
    group_start();
    return group_end(add(&call, config));
}

#define CALL(kind, from, to, reduction, root) \
    ((struct call){                           \
        __func__, {count, kind, type, reduction, root}, from, to, comm, .stream = stream})
#define BUFFERS const void *source, void *target, size_t count, enum data_type type
#define PLACE struct comm *comm, cudaStream_t stream
#define COLLECTIVE(name, kind, reduction, root, ...)                             \
    NCCL_API(name, __VA_ARGS__, PLACE)                                           \
    {                                                                            \
        return enqueue(CALL(kind, source, target, reduction, root), NULL);       \
    }                                                                            \
    NCCL_API(name##Config, __VA_ARGS__, PLACE, const struct call_config *config) \
    {                                                                            \
        return enqueue(CALL(kind, source, target, reduction, root), config);     \
    }

COLLECTIVE(ncclAllReduce, ALL_REDUCE, op, 0, BUFFERS, enum reduction op)
COLLECTIVE(ncclReduce, REDUCE, op, root, BUFFERS, enum reduction op, int root)
COLLECTIVE(ncclReduceScatter, REDUCE_SCATTER, op, 0, BUFFERS, enum reduction op)
COLLECTIVE(ncclBroadcast, BROADCAST, ncclSum, root, BUFFERS, int root)
COLLECTIVE(ncclAllGather, ALL_GATHER, ncclSum, 0, BUFFERS)
COLLECTIVE(ncclAlltoAll, ALL_TO_ALL, ncclSum, 0, BUFFERS)
COLLECTIVE(ncclGather, GATHER, ncclSum, root, BUFFERS, int root)
COLLECTIVE(ncclScatter, SCATTER, ncclSum, root, BUFFERS, int root)

NCCL_API(ncclBcast, void *buffer, size_t count, enum data_type type, int root, PLACE)
{
    return enqueue(CALL(BROADCAST, buffer, buffer, ncclSum, root), NULL);
}

NCCL_API(ncclSend, const void *source, size_t count, enum data_type type, int peer, PLACE)
{
    return enqueue(CALL(SEND, source, NULL, ncclSum, peer), NULL);
}

NCCL_API(ncclRecv, void *target, size_t count, enum data_type type, int peer, PLACE)
{
    return enqueue(CALL(RECEIVE, NULL, target, ncclSum, peer), NULL);
}

NCCL_API(ncclRedOpCreatePreMulSum, int *op, const void *scalar, enum data_type type,
         unsigned residence, struct comm *comm)
{
    enum { ON_DEVICE, ON_HOST };
    RETURN_ON_FAILURE(comm_check(__func__, comm, FORMED));
    if (!op || !scalar || (unsigned)type >= TYPE_COUNT || residence > ON_HOST)
        return BAD_ARGUMENT("op or scalar is NULL, or datatype or residence is unknown");
    int index = 0;
    while (index < comm->premul_count && comm->premuls[index].exists)
        index++;
    if (index == comm->premul_count) {
        struct premul *premuls = reallocarray(comm->premuls, (size_t)index + 1, sizeof *premuls);
        if (!premuls)
            return status_out_of_memory();
        comm->premuls = premuls;
        comm->premul_count++;
    }
    struct premul *premul = &comm->premuls[index];
    *premul = (struct premul){true, type, .on_device = residence == ON_DEVICE ? scalar : NULL};
    if (residence == ON_HOST)
        memcpy(&premul->value, scalar, elements[type].size);
    *op = PREMUL_SUM + index;
    return ncclSuccess;
}

NCCL_API(ncclRedOpDestroy, int op, struct comm *comm)
{
    RETURN_ON_FAILURE(comm_check(__func__, comm, EXISTING));
    struct premul *premul = find_premul(comm, op);
    if (!premul)
        return BAD_ARGUMENT("op is not an operator that was made for this communicator");
    premul->exists = false;
    return ncclSuccess;
}
