/* The launch attributes of kernel nodes. */
#include "emu/device/lock.h"
#include "emu/graph/graph.h"

#include <string.h>

/* Where a node keeps an attribute that is only read back, or NULL. */
static void *find_hint(struct emu_kernel_hints *hints, cudaLaunchAttributeID id, size_t *size)
{
#define HINT(name, member)            \
    case cudaLaunchAttribute##name:   \
        *size = sizeof hints->member; \
        return &hints->member;
    switch (id) {
        HINT(AccessPolicyWindow, shared_with_streams.window)
        HINT(MemSyncDomainMap, shared_with_streams.domain_map)
        HINT(MemSyncDomain, shared_with_streams.domain)
        HINT(Priority, priority)
        HINT(ClusterSchedulingPolicyPreference, cluster_policy)
        HINT(PreferredSharedMemoryCarveout, carveout)
    default:
        return NULL;
    }
#undef HINT
}

enum status emu_hint_check(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value)
{
    if ((id == cudaLaunchAttributeMemSyncDomain && value->memSyncDomain > 1) ||
        (id == cudaLaunchAttributePreferredSharedMemoryCarveout &&
         value->sharedMemCarveout > EMU_MAX_CARVEOUT) ||
        (id == cudaLaunchAttributeClusterSchedulingPolicyPreference &&
         value->clusterSchedulingPolicyPreference > cudaClusterSchedulingPolicyLoadBalancing))
        return refuse(ST_INVALID_VALUE, "attribute %d cannot be %d", id, value->priority);
    return ST_OK;
}

bool emu_node_set_hint(struct emu_node *node, cudaLaunchAttributeID id,
                       const cudaLaunchAttributeValue *value)
{
    size_t size = 0;
    void *hint = find_hint(&node->hints, id, &size);
    if (!hint)
        return false;
    memcpy(hint, value, size);
    node->hints.priority = emu_clamp_priority(node->hints.priority);
    return true;
}

enum status emu_node_get_attribute(const struct emu_node *node, cudaLaunchAttributeID id,
                                   cudaLaunchAttributeValue *value)
{
    const struct emu_launch *launch = &node->params.op.launch;
    struct emu_kernel_hints hints = node->hints;
    size_t size = 0;
    const void *hint = find_hint(&hints, id, &size);
    if (hint)
        memcpy(value, hint, size);
    else if (id == cudaLaunchAttributeCooperative)
        value->cooperative = launch->cooperative;
    else if (id == cudaLaunchAttributeClusterDimension)
        memcpy(&value->clusterDim, launch->cluster_dim, sizeof launch->cluster_dim);
    else if (id == cudaLaunchAttributeDeviceUpdatableKernelNode)
        memset(value, 0, sizeof *value);
    else
        return refuse(ST_INVALID_VALUE, "a kernel node has no attribute %d", id);
    return ST_OK;
}

/* The node may be gone once the launch has been prepared anew, so this works on a copy. */
static enum status reshape(struct emu_node *node, bool cooperative, const void *cluster_dim)
{
    const void *handle = node->handle;
    struct emu_node_params params = node->params;
    TRY(emu_op_clone(&params.op, &node->params.op));
    params.op.launch.cooperative = cooperative;
    memcpy(params.op.launch.cluster_dim, cluster_dim, sizeof params.op.launch.cluster_dim);
    enum status status = emu_launch_prepare(&params.op.launch);
    if (status == ST_OK && (status = emu_node_find(handle, &node)) == ST_OK)
        status = emu_node_set(node, &params);
    emu_op_release(&params.op);
    return status;
}

enum status emu_node_set_attribute(struct emu_node *node, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value)
{
    EMU_ASSERT_LOCKED();
    const struct emu_launch *launch = &node->params.op.launch;
    if (id == cudaLaunchAttributeCooperative)
        return reshape(node, value->cooperative, launch->cluster_dim);
    if (id == cudaLaunchAttributeClusterDimension)
        return reshape(node, launch->cooperative, &value->clusterDim);
    if (id == cudaLaunchAttributeDeviceUpdatableKernelNode)
        return report_failure(ST_NOT_SUPPORTED,
                              "cudaLaunchAttributeDeviceUpdatableKernelNode is not "
                              "supported: kernels cannot change graphs");
    TRY(emu_hint_check(id, value));
    return emu_node_set_hint(node, id, value)
               ? ST_OK
               : refuse(ST_INVALID_VALUE, "a kernel node has no attribute %d", id);
}

enum status emu_node_copy_attributes(struct emu_node *node, const struct emu_node *model)
{
    EMU_ASSERT_LOCKED();
    const struct emu_launch *launch = &model->params.op.launch;
    node->hints = model->hints;
    return reshape(node, launch->cooperative, launch->cluster_dim);
}
