/* oneDNN's C interface, for the two files that call it. */
#ifndef HOSTWARP_LIBS_DNN_MATH_ONEDNN_API_H
#define HOSTWARP_LIBS_DNN_MATH_ONEDNN_API_H

/* Its prototypes use names that our formulas define as macros, so it comes first. */
#include <dnnl.h>

#include "libs/dnn/math/onednn.h"

#if DNNL_VERSION_MAJOR >= 3
#define EACH_FUNCTION_OF_VERSION(F)                    \
    F(memory_desc_create_with_strides)                 \
    F(memory_desc_create_with_tag)                     \
    F(memory_desc_destroy)                             \
    F(convolution_forward_primitive_desc_create)       \
    F(convolution_backward_data_primitive_desc_create) \
    F(convolution_backward_weights_primitive_desc_create)
#else
#define EACH_FUNCTION_OF_VERSION(F)                \
    F(memory_desc_init_by_strides)                 \
    F(memory_desc_init_by_tag)                     \
    F(primitive_desc_create)                       \
    F(dilated_convolution_forward_desc_init)       \
    F(dilated_convolution_backward_data_desc_init) \
    F(dilated_convolution_backward_weights_desc_init)
#endif

#define EACH_FUNCTION(F)                  \
    EACH_FUNCTION_OF_VERSION(F)           \
    F(engine_create)                      \
    F(get_primitive_cache_capacity)       \
    F(memory_create)                      \
    F(memory_desc_equal)                  \
    F(memory_desc_get_size)               \
    F(memory_destroy)                     \
    F(primitive_attr_create)              \
    F(primitive_attr_set_scratchpad_mode) \
    F(primitive_create)                   \
    F(primitive_desc_destroy)             \
    F(primitive_desc_query_md)            \
    F(primitive_destroy)                  \
    F(primitive_execute)                  \
    F(reorder_primitive_desc_create)      \
    F(sgemm)                              \
    F(stream_create)                      \
    F(stream_destroy)                     \
    F(stream_wait)

extern struct onednn {
#define POINTER_TO(name) __typeof__(dnnl_##name) *name;
    EACH_FUNCTION(POINTER_TO)
    dnnl_engine_t engine;
    /* With these a primitive keeps no scratch memory, so any thread may run it at any time. */
    dnnl_primitive_attr_t attributes;
} dnnl;

/* All calls lie between these two, and the second follows only if the first has returned true. */
bool onednn_enter(void);
void onednn_leave(void);

#endif
