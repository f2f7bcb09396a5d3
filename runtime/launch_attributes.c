#include "runtime/launch_attributes.h"

#include "emu/device/lock.h"
#include "emu/graph/capture.h"
#include "emu/stream/event.h"
#include "runtime/api.h"

#include <string.h>

static const cudaGraphEdgeData programmatic_edge = {
    .from_port = cudaGraphKernelNodePortProgrammatic, .type = cudaGraphDependencyTypeProgrammatic};
static const cudaGraphEdgeData completion_edge = {.from_port =
                                                      cudaGraphKernelNodePortLaunchCompletion};

static cudaEvent_t event_of(const cudaLaunchAttribute *attribute)
{
    return attribute->id == cudaLaunchAttributeProgrammaticEvent
               ? attribute->val.programmaticEvent.event
           : attribute->id == cudaLaunchAttributeLaunchCompletionEvent
               ? attribute->val.launchCompletionEvent.event
               : NULL;
}

static enum status check_event(cudaEvent_t handle)
{
    struct emu_event *event = NULL;
    TRY(emu_event_find(handle, &event));
    if (!(event->flags & cudaEventDisableTiming))
        return refuse(ST_NOT_SUPPORTED, "a launch's event needs cudaEventDisableTiming");
    return ST_OK;
}

static enum status read_one(const cudaLaunchAttribute *attribute, struct emu_launch *launch,
                            uint32_t preferred_cluster[3])
{
    switch (attribute->id) {
    case cudaLaunchAttributeCooperative:
        launch->cooperative = attribute->val.cooperative;
        return ST_OK;
    case cudaLaunchAttributeClusterDimension:
        memcpy(launch->cluster_dim, &attribute->val.clusterDim, sizeof(dim3));
        return ST_OK;
    case cudaLaunchAttributePreferredClusterDimension:
        memcpy(preferred_cluster, &attribute->val.preferredClusterDim, sizeof(dim3));
        return ST_OK;
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
        return check_event(event_of(attribute));
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
        return refuse(ST_NOT_SUPPORTED, "no kernel node is updatable by the device");
    /* These allow an overlap or steer a GPU's hardware, and change no result. */
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case cudaLaunchAttributeNvlinkUtilCentricScheduling:
        return emu_hint_check(attribute->id, &attribute->val);
    default:
        return refuse(ST_INVALID_VALUE, "a launch has no attribute %d", attribute->id);
    }
}

enum status launch_attributes_read(const cudaLaunchConfig_t *config, struct emu_launch *launch)
{
    uint32_t preferred[3] = {0};
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(read_one(&config->attrs[i], launch, preferred));
    for (int axis = 0; axis < 3; axis++) {
        uint32_t size = launch->cluster_dim[axis];
        if (preferred[axis] && (!size || preferred[axis] % size))
            return refuse(ST_INVALID_CLUSTER_SIZE,
                          "a preferred cluster consists of whole clusters");
    }
    return ST_OK;
}

enum status launch_attributes_refuse(const struct call *call, const cudaLaunchConfig_t *config)
{
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, config->stream, &stream));
    for (unsigned i = 0; stream->capture && i < config->numAttrs; i++)
        if (config->attrs[i].id == cudaLaunchAttributeDeviceUpdatableKernelNode)
            return emu_launch_abandon(
                call->context,
                report_failure(ST_NOT_SUPPORTED, "device-updatable kernel nodes are not supported; "
                                                 "update the node from the host"));
    return ST_NOT_SUPPORTED;
}

/* An event that a GPU may fire while the kernel runs need not fire before its end. */
static enum status record(struct call *call, const cudaLaunchAttribute *attribute,
                          cudaStream_t stream)
{
    struct emu_event *event = NULL;
    TRY(impl_cudaEventRecord(call, event_of(attribute), stream));
    TRY(emu_event_find(event_of(attribute), &event));
    emu_capture_route_event(event, attribute->id == cudaLaunchAttributeProgrammaticEvent
                                       ? programmatic_edge
                                       : completion_edge);
    return ST_OK;
}

enum status launch_attributes_finish(struct call *call, const cudaLaunchConfig_t *config)
{
    EMU_ASSERT_LOCKED();
    struct emu_stream *stream = NULL;
    TRY(resolve_stream(call, config->stream, &stream));
    struct emu_node *node = emu_capture_last(stream);
    for (unsigned i = 0; node && i < config->numAttrs; i++) {
        const cudaLaunchAttribute *attribute = &config->attrs[i];
        emu_node_set_hint(node, attribute->id, &attribute->val);
        if (attribute->id == cudaLaunchAttributeProgrammaticStreamSerialization &&
            attribute->val.programmaticStreamSerializationAllowed)
            emu_node_route_from_kernels(node, programmatic_edge);
    }
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (event_of(&config->attrs[i]))
            TRY(record(call, &config->attrs[i], config->stream));
    return ST_OK;
}
