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
enum { MAX_RANK = 3, LAST_AXIS = MAX_RANK - 1, MAX_DEVICES = 16 };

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
bool fft_is_real(const struct fft_shape *shape);
/* The elements in a row of the side of that type: n, or n / 2 + 1 for half a spectrum. */
int64_t fft_row_length(const struct fft_shape *shape, enum number_type type);
/* A side whose rows have this length, and follow each other with no gaps. */
struct fft_side fft_dense_side(const struct fft_shape *shape, enum number_type type, int64_t row);

/* The data of a side. */
struct fft_array {
    char *data;
    struct fft_side side;
};

/* The bytes from its first element to the end of its last; SIZE_MAX if that overflows. */
size_t fft_span(const struct fft_shape *shape, const struct fft_side *side);
/* As lib_op_may_access. */
bool fft_may_access(const struct lib_op *op, const char *what, const struct fft_shape *shape,
                    const struct fft_array *array, enum access access);
/* The two may overlap in any way. False if memory ran out. */
bool fft_transform(const struct fft_plan *plan, const struct fft_array *input,
                   const struct fft_array *output, bool is_inverse);

#endif
