/* The work of one call of the legacy interface. A call lists its operands, binds them, checks their
 * shapes, and submits. A tensor descriptor is a `struct tensor` without data, of rank 0 until it is
 * set. A call that has settings of its own embeds the job as the first member of a larger struct.
 */
#ifndef HOSTWARP_LIBS_DNN_LEGACY_JOB_H
#define HOSTWARP_LIBS_DNN_LEGACY_JOB_H

#include "libs/dnn/handle.h"
#include "libs/dnn/math/layers.h"

struct operand {
    const char *name;
    const struct tensor *descriptor;
    const void *data;
    enum access access;
    bool is_optional, is_blended;
    const void *alpha, *beta;
    /* Filled in by job_bind: */
    struct tensor tensor;
    struct blend blend;
};

#define OPERAND(pointer, its_descriptor, its_access, ...) \
    {.name = #pointer,                                    \
     .descriptor = its_descriptor,                        \
     .data = pointer,                                     \
     .access = its_access,                                \
     __VA_ARGS__}
#define OPTIONAL(pointer, descriptor, access) \
    OPERAND(pointer, descriptor, access, .is_optional = true)
#define BLENDED(pointer, descriptor, its_alpha, its_beta) \
    OPERAND(pointer, descriptor, WRITES, .is_blended = true, .alpha = its_alpha, .beta = its_beta)
/* These two take the descriptor of `x` to be called `x_desc`. */
#define IN(pointer) OPERAND(pointer, pointer##_desc, READS)
#define OUT(pointer) BLENDED(pointer, pointer##_desc, alpha, beta)

enum { MOST_OPERANDS = 11 };

struct job {
    struct lib_op op;
    bool (*compute)(const struct job *job);
    struct operand operands[MOST_OPERANDS];
};
#define JOB(function, ...)                                                    \
    {                                                                         \
        .op.name = __func__, .compute = function, .operands = { __VA_ARGS__ } \
    }

enum dnn_status job_bind(const struct dnn_handle *handle, struct job *job);
/* `size` is that of the struct which the job begins. If the job has a `release`, it is called even
 * if this fails. */
enum dnn_status job_submit(const struct dnn_handle *handle, struct job *job, size_t size);

/* NULL for an optional operand that was not given. */
static inline const struct tensor *job_tensor(const struct job *job, int index)
{
    return job->operands[index].data ? &job->operands[index].tensor : NULL;
}

/* Whether the given operands from `first` to `last` are alike in this. */
bool job_has_one_shape(const struct job *job, int first, int last);
bool job_has_one_type(const struct job *job, int first, int last);
/* For the many calls whose operands must all be alike: binds, checks and submits. */
enum dnn_status job_submit_alike(const struct dnn_handle *handle, struct job *job, size_t size);

#define UNUSED __attribute__((unused))
/* The parameters for a workspace or a reserve, which most calls have no use for. */
#define SPACE(name) UNUSED void *name, UNUSED size_t name##_size
/* The parameters for a tensor. */
#define SOURCE(name) const struct tensor *name##_desc, const void *name
#define TARGET(name) const struct tensor *name##_desc, void *name

/* A scaling factor is a double for tensors of doubles, and otherwise a float. */
static inline double read_factor(const void *factor, const struct tensor *tensor)
{
    return tensor->type == ELEMENT_DOUBLE ? *(const double *)factor : *(const float *)factor;
}

/* These answer the calls that read a descriptor back, and skip a result that is NULL. */
void give_list(int *list, int room, const int64_t *values, int64_t count);
enum dnn_status give_each(const int *values, int *const *results, size_t count);
#define GIVE_EACH(values, ...) give_each(values, (int *[]){__VA_ARGS__}, COUNT_OF(values))

/* ---- The descriptors that several families use ---- */

enum tensor_format { FORMAT_NCHW, FORMAT_NHWC, FORMAT_VECTORIZED };

struct filter {
    struct tensor tensor;
    enum tensor_format format;
};

/* For a descriptor that may be NULL. */
static inline const struct tensor *filter_tensor(const struct filter *filter)
{
    return filter ? &filter->tensor : NULL;
}

static inline bool is_set(const struct tensor *descriptor)
{
    return descriptor && descriptor->rank;
}

struct activation {
    enum activation_mode { SIGMOID, RELU, TANH, CLIPPED_RELU, ELU, IDENTITY, SWISH } mode;
    unsigned spreads_nan;
    double coefficient, swish_beta;
};

bool activate(const struct activation *activation, const struct tensor *x, const struct tensor *y,
              struct blend blend);
bool activate_backward(const struct activation *activation, const struct tensor *x,
                       const struct tensor *y, const struct tensor *dy, const struct tensor *dx,
                       struct blend blend);

struct dropout {
    float probability;
    void *states;
    uint64_t seed;
};

/* For a running job: the key of the next mask, which advances the states. */
bool dropout_next_key(const struct lib_op *op, const struct dropout *dropout, uint64_t *key);

#endif
