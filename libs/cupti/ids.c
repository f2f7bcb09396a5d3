/* The numbers by which records name contexts, streams, events and graphs. */
#include "libs/cupti/cupti.h"

EXPORTED enum result cuptiGetContextId(void *context, uint32_t *id)
{
    struct activity_identity found;
    REQUIRE(id);
    if (!hostwarp_private_identify(OF_CONTEXT, context, NULL, &found))
        return fail(CUPTI_INVALID_CONTEXT);
    *id = found.place.context;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiGetDeviceId(void *context, uint32_t *id)
{
    struct activity_identity found;
    REQUIRE(id);
    if (!hostwarp_private_identify(OF_CONTEXT, context, NULL, &found))
        return fail(CUPTI_INVALID_DEVICE);
    *id = found.place.device;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiGetStreamIdEx(void *context, const void *stream, uint8_t per_thread,
                                        uint32_t *id)
{
    struct activity_identity found;
    REQUIRE(id);
    if (!hostwarp_private_identify(per_thread ? OF_THREAD_STREAM : OF_STREAM, context, stream,
                                   &found) ||
        (context && context != found.context))
        return fail(CUPTI_INVALID_STREAM);
    *id = found.place.stream;
    return CUPTI_SUCCESS;
}

EXPORTED enum result cuptiGetStreamId(void *context, const void *stream, uint32_t *id)
{
    return cuptiGetStreamIdEx(context, stream, false, id);
}

#define GET_ID(name, object, type)                                             \
    EXPORTED enum result name(const void *handle, __typeof__(type) *id)        \
    {                                                                          \
        struct activity_identity found;                                        \
        REQUIRE(id &&hostwarp_private_identify(object, NULL, handle, &found)); \
        *id = (type)found.id;                                                  \
        return CUPTI_SUCCESS;                                                  \
    }
GET_ID(cuptiGetCudaEventId, OF_EVENT, uint32_t)
GET_ID(cuptiGetGraphId, OF_GRAPH, uint32_t)
GET_ID(cuptiGetGraphExecId, OF_EXEC, uint32_t)
GET_ID(cuptiGetGraphNodeId, OF_NODE, uint64_t)
