/* A cuDNN handle, and what all the plain descriptors have in common. */
#ifndef HOSTWARP_LIBS_DNN_HANDLE_H
#define HOSTWARP_LIBS_DNN_HANDLE_H

#include "libs/dnn/status.h"

#include <stdlib.h>
#include <string.h>

struct dnn_handle {
    cudaStream_t stream;
    struct emu_context *context;
};

/* Answers a question about workspace. Our scratch memory is the host's. */
static inline enum dnn_status give_no_bytes(const struct dnn_handle *handle, size_t *size)
{
    REQUIRE(handle && size, "an argument is NULL");
    *size = 0;
    return DNN_SUCCESS;
}

/* Defines cudnnCreate<Name>Descriptor and its opposite. The rest is a new one's initializer. */
#define DESCRIPTOR_LIFETIME(Name, type, ...)                                  \
    EXPORTED enum dnn_status cudnnCreate##Name##Descriptor(type **descriptor) \
    {                                                                         \
        REQUIRE(descriptor, "the result's address is NULL");                  \
        if (!(*descriptor = malloc(sizeof(type))))                            \
            return DNN_NO_MEMORY;                                             \
        **descriptor = (type){__VA_ARGS__};                                   \
        return DNN_SUCCESS;                                                   \
    }                                                                         \
    EXPORTED enum dnn_status cudnnDestroy##Name##Descriptor(type *descriptor) \
    {                                                                         \
        free(descriptor);                                                     \
        return DNN_SUCCESS;                                                   \
    }

#endif
