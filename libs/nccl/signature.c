#include "libs/nccl/signature.h"

#include "libs/nccl/reduce.h"

#include <inttypes.h>
#include <stdio.h>

const struct pattern patterns[KIND_COUNT] = {
    [ALL_REDUCE] = {"ncclAllReduce", WHOLE, WHOLE, true},
    [REDUCE] = {"ncclReduce", WHOLE, WHOLE | AT_ROOT, true},
    [REDUCE_SCATTER] = {"ncclReduceScatter", IN_BLOCKS, WHOLE, true},
    [BROADCAST] = {"ncclBroadcast", WHOLE | AT_ROOT, WHOLE, false},
    [ALL_GATHER] = {"ncclAllGather", WHOLE, IN_BLOCKS, false},
    [ALL_TO_ALL] = {"ncclAlltoAll", IN_BLOCKS, IN_BLOCKS, false},
    [GATHER] = {"ncclGather", WHOLE, IN_BLOCKS | AT_ROOT, false},
    [SCATTER] = {"ncclScatter", IN_BLOCKS | AT_ROOT, WHOLE, false},
    [SEND] = {"ncclSend", WHOLE, UNUSED, false},
    [RECEIVE] = {"ncclRecv", UNUSED, WHOLE, false},
};

const char *signature_difference(const struct signature *one, const struct signature *other)
{
    if (is_collective(one) && one->kind != other->kind)
        return "kinds";
    if (one->type != other->type)
        return "types";
    if (one->count != other->count)
        return "counts";
    if (one->reduction != other->reduction)
        return "operators";
    return is_collective(one) && one->root != other->root ? "roots" : NULL;
}

struct description signature_describe(const struct signature *signature)
{
    static const char *const reductions[] = {", ncclSum", ", ncclProd", ", ncclMax",
                                             ", ncclMin", ", ncclAvg",  ", PreMulSum"};
    const struct pattern *pattern = &patterns[signature->kind];
    char rank[24] = "";
    if (!is_collective(signature) || (pattern->source | pattern->target) & AT_ROOT)
        snprintf(rank, sizeof rank, ", %s %d", is_collective(signature) ? "root" : "peer",
                 signature->root);
    struct description description;
    snprintf(description.text, sizeof description.text, "%s(%" PRIu64 " x %s%s%s)", pattern->name,
             signature->count, elements[signature->type].name,
             pattern->reduces ? reductions[signature->reduction] : "", rank);
    return description;
}
