/* cuFFT's plans and handles. */
#ifndef HOSTWARP_LIBS_FFT_PLAN_H
#define HOSTWARP_LIBS_FFT_PLAN_H

#include "libs/common/lib_op.h"
#include "libs/common/number.h"
#include "libs/common/stand_in.h"
#include "libs/fft/line.h"

enum fft_status {
    FFT_SUCCESS = 0,
    FFT_INVALID_PLAN = 1,
    FFT_ALLOC_FAILED = 2,
    FFT_INVALID_TYPE = 3,
    FFT_INVALID_VALUE = 4,
    FFT_INTERNAL_ERROR = 5,
    FFT_EXEC_FAILED = 6,
    FFT_INVALID_SIZE = 8,
    FFT_INVALID_DEVICE = 11,
    FFT_NOT_SUPPORTED = 16,
};

enum { FFT_FORWARD = -1, FFT_INVERSE = 1 };
enum { MAX_RANK = 3, MAX_DEVICES = 16 };

/* The input or the output. All in elements. */
struct fft_side {
    enum number_type type;
    int64_t strides[MAX_RANK], distance;
};

struct fft_shape {
    int rank;
    int64_t sizes[MAX_RANK]; /* slowest first, after as many 1s as the rank lacks */
    int64_t batch;
    bool is_basic; /* no layout was given, so real rows are padded in a transform in place */
    struct fft_side in, out;
};

/* Never changes once made. Queued work holds a reference. */
struct fft_plan {
    _Atomic unsigned references;
    struct fft_shape shape;
    struct line_plan lines[MAX_RANK];
};

struct fft_handle {
    struct fft_plan *plan;       /* NULL until one is made */
    struct emu_context *context; /* in which the plan was made */
    cudaStream_t stream;
    int device_count, devices[MAX_DEVICES]; /* from cufftXtSetGPUs */
};

/* NULL if there is none of that number. */
struct fft_handle *fft_handle_find(int number);

/* NULL if memory ran out. */
struct fft_plan *fft_plan_create(const struct fft_shape *shape);
void fft_plan_release(struct fft_plan *plan);
/* The elements in a row of that side: n, or n / 2 + 1 for half a spectrum. */
int64_t fft_row_length(const struct fft_shape *shape, const struct fft_side *side);
/* Sets the side's strides and distance for dense rows of this length. */
void fft_make_dense(const struct fft_shape *shape, struct fft_side *side, int64_t row);

struct fft_op {
    struct lib_op op;
    struct fft_plan
        *plan; /* without a reference of its own, unless the operation has a `release` */
    struct fft_side in, out;
    char *input, *output;
    bool is_inverse;
};

struct fft_op fft_op_make(const char *name, struct fft_plan *plan, void *input, void *output,
                          bool is_inverse);

#endif
