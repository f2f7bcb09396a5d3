/* The calls that describe a transform. Each form (1d, Many, ...) fills in one request, and each
 * verb (Plan, Estimate, ...) takes a request. */
#include "libs/fft/plan.h"

#include <sys/param.h>

int cufftCreate(int *number);
int cufftDestroy(int number);

struct integers {
    const int *narrow;
    const long long *wide;
};

struct side_request {
    struct integers embedding;
    int64_t stride, distance;
    enum number_type type;
};

struct request {
    int rank;
    struct integers sizes;
    int64_t batch;
    struct side_request in, out;
};

static bool is_given(struct integers list)
{
    return list.narrow || list.wide;
}

static int64_t item(struct integers list, int index)
{
    return list.narrow ? list.narrow[index] : list.wide[index];
}

static struct request typed(int type, struct request request)
{
    static const struct {
        int code;
        enum number_type in, out;
    } types[] = {
        {0x29, C_32F, C_32F}, {0x2a, R_32F, C_32F}, {0x2c, C_32F, R_32F},
        {0x69, C_64F, C_64F}, {0x6a, R_64F, C_64F}, {0x6c, C_64F, R_64F},
    };
    request.in.type = request.out.type = NO_TYPE;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].code == type) {
            request.in.type = types[i].in;
            request.out.type = types[i].out;
        }
    }
    return request;
}

static bool have_one_precision(enum number_type a, enum number_type b)
{
    return number_size(a) && number_size(b) && number_real_type(a) == number_real_type(b);
}

static bool types_go_together(enum number_type in, enum number_type out)
{
    return have_one_precision(in, out) && (number_is_complex(in) || number_is_complex(out)) &&
           number_real_type(in) != R_8I;
}

/* No memory holds this many elements, and sums of a few such counts cannot overflow. */
#define TOO_MANY ((int64_t)1 << 44)

static bool multiply_within_bounds(int64_t *product, int64_t factor)
{
    return factor > 0 && !__builtin_mul_overflow(*product, factor, product) && *product < TOO_MANY;
}

static bool lay_out(const struct fft_shape *shape, struct fft_side *side,
                    const struct side_request *request)
{
    if (shape->is_basic) {
        *side = fft_dense_side(shape, side->type, fft_row_length(shape, side->type));
        return true;
    }
    int64_t stride = 1, all = shape->batch;
    bool valid = multiply_within_bounds(&stride, request->stride) &&
                 multiply_within_bounds(&all, request->distance);
    side->distance = request->distance;
    for (int i = shape->rank - 1; valid && i >= 0; i--) {
        side->strides[MAX_RANK - shape->rank + i] = stride;
        valid = i == 0 || multiply_within_bounds(&stride, item(request->embedding, i));
    }
    return valid;
}

static bool has_binary_sizes(const struct fft_shape *shape)
{
    return powerof2(shape->sizes[0] * shape->sizes[1] * shape->sizes[2]);
}

static int read_request(const char *name, const struct request *request, struct fft_shape *shape)
{
    if (!types_go_together(request->in.type, request->out.type))
        return stand_in_refuse(FFT_INVALID_TYPE, name, "unknown type of transform");
    if (request->rank < 1 || request->rank > MAX_RANK || !is_given(request->sizes))
        return stand_in_refuse(FFT_INVALID_VALUE, name, "the rank is not 1, 2 or 3");
    if (is_given(request->in.embedding) != is_given(request->out.embedding))
        return stand_in_refuse(FFT_INVALID_VALUE, name, "only one side has an embedding");
    *shape = (struct fft_shape){
        .rank = request->rank,
        .sizes = {1, 1, 1},
        .batch = request->batch,
        .is_basic = !is_given(request->in.embedding),
        .in.type = request->in.type,
        .out.type = request->out.type,
    };
    int64_t count = 1;
    bool valid = multiply_within_bounds(&count, shape->batch);
    for (int i = 0; valid && i < shape->rank; i++) {
        shape->sizes[MAX_RANK - shape->rank + i] = item(request->sizes, i);
        valid = multiply_within_bounds(&count, item(request->sizes, i));
    }
    if (!valid)
        return stand_in_refuse(FFT_INVALID_SIZE, name, "a size or the batch is out of range");
    if (number_size(number_real_type(shape->in.type)) == 2 && !has_binary_sizes(shape))
        return stand_in_refuse(FFT_NOT_SUPPORTED, name, "16-bit types need powers of two as sizes");
    if (!lay_out(shape, &shape->in, &request->in) || !lay_out(shape, &shape->out, &request->out))
        return stand_in_refuse(FFT_INVALID_VALUE, name, "a stride or a distance is out of range");
    return FFT_SUCCESS;
}

/* ---- Verbs ---- */

static int report_work_size(const struct fft_handle *handle, size_t *work_size)
{
    if (!work_size)
        return FFT_INVALID_VALUE;
    for (int i = 0; i < (handle ? MAX(handle->device_count, 1) : 1); i++)
        work_size[i] = 0;
    return FFT_SUCCESS;
}

static int estimate(const char *name, struct request request, size_t *work_size)
{
    struct fft_shape shape;
    return read_request(name, &request, &shape) ?: report_work_size(NULL, work_size);
}

static int get_size(const char *name, int number, struct request request, size_t *work_size)
{
    const struct fft_handle *handle = fft_handle_find(number);
    if (!handle)
        return FFT_INVALID_PLAN;
    return estimate(name, request, work_size) ?: report_work_size(handle, work_size);
}

static int make_plan(const char *name, int number, struct request request, size_t *work_size)
{
    struct fft_handle *handle = fft_handle_find(number);
    if (!handle || handle->plan)
        return stand_in_refuse(FFT_INVALID_PLAN, name, "no such handle, or it has a plan");
    struct fft_shape shape;
    int status = read_request(name, &request, &shape);
    if (status)
        return status;
    if (handle->device_count && (shape.in.type != shape.out.type || !shape.is_basic))
        return stand_in_report(FFT_NOT_SUPPORTED,
                               "%s: on several devices only dense complex transforms are supported",
                               name);
    if (!(handle->plan = fft_plan_create(&shape)))
        return FFT_ALLOC_FAILED;
    handle->context = hostwarp_private_context();
    report_work_size(handle, work_size);
    return FFT_SUCCESS;
}

static int plan(const char *name, int *number, struct request request)
{
    int status = cufftCreate(number);
    if (!status && (status = make_plan(name, *number, request, NULL)))
        cufftDestroy(*number);
    return status;
}

EXPORTED int cufftGetSize(int number, size_t *work_size)
{
    const struct fft_handle *handle = fft_handle_find(number);
    return handle && handle->plan ? report_work_size(handle, work_size) : FFT_INVALID_PLAN;
}

/* ---- Forms ---- */

#define ON_HANDLE(form, request, ...)                                            \
    EXPORTED int cufftMakePlan##form(int number, __VA_ARGS__, size_t *work_size) \
    {                                                                            \
        return make_plan(__func__, number, request, work_size);                  \
    }                                                                            \
    EXPORTED int cufftGetSize##form(int number, __VA_ARGS__, size_t *work_size)  \
    {                                                                            \
        return get_size(__func__, number, request, work_size);                   \
    }

#define ALL_VERBS(form, request, ...)                                \
    ON_HANDLE(form, request, __VA_ARGS__)                            \
    EXPORTED int cufftPlan##form(int *number, __VA_ARGS__)           \
    {                                                                \
        return plan(__func__, number, request);                      \
    }                                                                \
    EXPORTED int cufftEstimate##form(__VA_ARGS__, size_t *work_size) \
    {                                                                \
        return estimate(__func__, request, work_size);               \
    }

#define BASIC(rank_, batch_, ...) \
    typed(type,                   \
          (struct request){.rank = rank_, .sizes.narrow = (int[]){__VA_ARGS__}, .batch = batch_})
#define MANY(width, in_type, out_type)                                            \
    ((struct request){rank,                                                       \
                      {.width = sizes},                                           \
                      batch,                                                      \
                      {{.width = in_embedding}, in_stride, in_distance, in_type}, \
                      {{.width = out_embedding}, out_stride, out_distance, out_type}})
#define SIDE(integer, side) \
    const integer *side##_embedding, integer side##_stride, integer side##_distance
#define MANY_PARAMETERS(integer) \
    int rank, const integer *sizes, SIDE(integer, in), SIDE(integer, out), int type, integer batch

ALL_VERBS(1d, BASIC(1, batch, nx), int nx, int type, int batch)
ALL_VERBS(2d, BASIC(2, 1, nx, ny), int nx, int ny, int type)
ALL_VERBS(3d, BASIC(3, 1, nx, ny, nz), int nx, int ny, int nz, int type)
ALL_VERBS(Many, typed(type, MANY(narrow, NO_TYPE, NO_TYPE)), MANY_PARAMETERS(int))
ON_HANDLE(Many64, typed(type, MANY(wide, NO_TYPE, NO_TYPE)), MANY_PARAMETERS(long long))

#define WITH_TYPES(name, verb)                                                                    \
    EXPORTED int name(int number, int rank, const long long *sizes, SIDE(long long, in),          \
                      int in_type, SIDE(long long, out), int out_type, long long batch,           \
                      size_t *work_size, int execution_type)                                      \
    {                                                                                             \
        bool fits = have_one_precision(in_type, execution_type);                                  \
        return verb(__func__, number, MANY(wide, fits ? in_type : NO_TYPE, out_type), work_size); \
    }
WITH_TYPES(cufftXtMakePlanMany, make_plan)
WITH_TYPES(cufftXtGetSizeMany, get_size)
