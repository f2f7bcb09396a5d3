/* Which products cuBLASLt accepts. What a card refuses is refused here, though we could compute it,
 * so that a program does not pass here and fail there. */
#include "libs/blas/compute.h"
#include "libs/blaslt/matmul.h"

static bool is_fp8(enum number_type type)
{
    return type == R_E4M3 || type == R_E5M2;
}

bool matmul_takes_types(int compute_type, enum number_type scale, enum number_type a,
                        enum number_type b, enum number_type c, enum number_type d)
{
    enum number_type accumulator = compute_accumulator(compute_type);
    if (is_fp8(a) && is_fp8(b))
        return accumulator == R_32F && scale == R_32F && (a == R_E4M3 || b == R_E4M3) &&
               (c == R_32F ? d == c : (c == R_16F || c == R_16BF) && (d == c || is_fp8(d)));
    if (accumulator == R_32I && a == R_8I && b == a && c == a)
        return d == c && scale == R_32F;
    return d == c && scale != NO_TYPE && scale == compute_scale_type(accumulator, a, b, c);
}

static bool is_epilogue(int epilogue)
{
    switch (epilogue & ~EPILOGUE_BIAS) {
    case 0:
        return epilogue != 0;
    case EPILOGUE_RELU:
    case EPILOGUE_RELU | EPILOGUE_AUX:
    case EPILOGUE_GELU:
    case EPILOGUE_GELU | EPILOGUE_AUX:
        return true;
    default:
        return epilogue == EPILOGUE_NONE || epilogue == EPILOGUE_BGRADA ||
               epilogue == EPILOGUE_BGRADB ||
               (epilogue & ~EPILOGUE_BGRAD) == (EPILOGUE_DRELU | EPILOGUE_AUX) ||
               (epilogue & ~EPILOGUE_BGRAD) == (EPILOGUE_DGELU | EPILOGUE_AUX);
    }
}

static bool shapes_agree(const struct matmul *matmul)
{
    const struct view *a = &matmul->a, *b = &matmul->b, *c = &matmul->c, *d = &matmul->d;
    int count = d->layout.batch_count;
    return a->rows == d->rows && a->columns == b->rows && b->columns == d->columns &&
           c->rows == d->rows && c->columns == d->columns && c->transposed == d->transposed &&
           a->layout.batch_count == count && b->layout.batch_count == count &&
           c->layout.batch_count == count;
}

static int check_options(struct matmul *matmul)
{
    struct matmul_desc *desc = &matmul->desc;
    const char *function = matmul->op.name;
    if (!is_epilogue(desc->epilogue) || (unsigned)desc->pointer_mode > ALPHA_VECTOR_BETA_ON_HOST)
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "unknown epilogue or pointer mode");
    enum { OUTER_VECTOR = 3 };
    matmul->scales_lines =
        desc->scale_modes[0] == OUTER_VECTOR && desc->scale_modes[1] == OUTER_VECTOR;
    bool scales_blocks = false;
    for (size_t i = matmul->scales_lines ? 2 : 0; i < COUNT_OF(desc->scale_modes); i++)
        scales_blocks |= desc->scale_modes[i] != 0;
    if (scales_blocks || desc->fill_mode != FILL_FULL)
        return stand_in_report(BLAS_NOT_SUPPORTED,
                               "%s: fill modes and scales per block are not supported", function);
    if (desc->aux_type == NO_TYPE)
        desc->aux_type = matmul->c.layout.type;
    bool needs_columns = desc->epilogue & ~(EPILOGUE_NONE | EPILOGUE_RELU | EPILOGUE_GELU);
    if (!number_size(desc->aux_type) || desc->transc != OP_N ||
        (desc->epilogue != EPILOGUE_NONE && number_is_complex(matmul->type)) ||
        (needs_columns && matmul->d.transposed))
        return stand_in_refuse(BLAS_NOT_SUPPORTED, function, "no such epilogue for this C and D");
    if (desc->epilogue & EPILOGUE_AUX && desc->epilogue & (EPILOGUE_RELU | EPILOGUE_DRELU) &&
        desc->aux_step % 128)
        return stand_in_refuse(BLAS_INVALID_VALUE, function,
                               "the step of ReLU's bits is no multiple of 128");
    return BLAS_SUCCESS;
}

static int settle_bias_type(struct matmul *matmul)
{
    enum number_type c = matmul->c.layout.type, *bias = &matmul->desc.bias_type;
    bool in_fp8 = is_fp8(matmul->a.layout.type);
    enum number_type proper = c == R_8I ? R_32F : c == R_32F && in_fp8 ? R_16BF : c;
    if (*bias != NO_TYPE && *bias != proper)
        return stand_in_refuse(in_fp8 ? BLAS_NOT_SUPPORTED : BLAS_INVALID_VALUE, matmul->op.name,
                               "the bias has another type than this product takes");
    *bias = proper;
    return BLAS_SUCCESS;
}

static int check_scales(const struct matmul *matmul)
{
    const struct matmul_desc *desc = &matmul->desc;
    if ((!is_fp8(matmul->a.layout.type) && (desc->a_scale || desc->b_scale || desc->c_scale)) ||
        (!is_fp8(matmul->d.layout.type) && (desc->d_scale || desc->d_largest)))
        return stand_in_refuse(BLAS_INVALID_VALUE, matmul->op.name,
                               "scales and the largest magnitude are for FP8 only");
    return BLAS_SUCCESS;
}

/* Other cards have other kernels, and we do not know which of those take such factors. */
static int check_factors_by_row(const struct matmul *matmul)
{
    enum pointer_mode mode = matmul->desc.pointer_mode;
    if (mode == ON_HOST || mode == ON_DEVICE ||
        (mode == ALPHA_VECTOR_BETA_ON_HOST && matmul->d.layout.type == R_8I) ||
        stand_in_device_attribute(cudaDevAttrComputeCapabilityMajor) != 9)
        return BLAS_SUCCESS;
    return stand_in_refuse(
        BLAS_NOT_SUPPORTED, matmul->op.name,
        "this card takes an alpha for each row only with an int8 result and a beta on the host");
}

static bool has_whole_lines(const struct view *view)
{
    int64_t length = view->transposed ? view->columns : view->rows;
    return (length | view->layout.step) * number_size(view->layout.type) % 16 == 0;
}

/* Before compute capability 10, both factors must lie in memory along the inner dimension. */
static int check_fp8_layouts(const struct matmul *matmul)
{
    if (!is_fp8(matmul->a.layout.type))
        return BLAS_SUCCESS;
    if ((!matmul->a.transposed || matmul->b.transposed) &&
        stand_in_device_attribute(cudaDevAttrComputeCapabilityMajor) < 10)
        return stand_in_refuse(BLAS_NOT_SUPPORTED, matmul->op.name,
                               "in FP8 this card needs A transposed and B not");
    if (!has_whole_lines(&matmul->a) || !has_whole_lines(&matmul->b) ||
        !has_whole_lines(&matmul->d))
        return stand_in_refuse(BLAS_NOT_SUPPORTED, matmul->op.name,
                               "in FP8 columns and their steps must be multiples of 16 bytes");
    return BLAS_SUCCESS;
}

/* With a step of 0, one column or row serves for all of C. */
static int view_addend(struct view *view, const char *function, const struct layout *layout)
{
    if (!layout || layout->step)
        return view_make(view, function, NULL, layout, OP_N);
    struct layout dense = *layout;
    dense.step = layout->order == ORDER_ROWS ? layout->columns : layout->rows;
    int status = view_make(view, function, NULL, &dense, OP_N);
    view->layout.step = 0;
    return status;
}

int matmul_describe(struct matmul *matmul, const char *function, const struct matmul_desc *desc,
                    const struct layout *a, const struct layout *b, const struct layout *c,
                    const struct layout *d)
{
    if (!desc)
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "the description is NULL");
    *matmul = (struct matmul){.op.name = function, .desc = *desc};
    int status = view_make(&matmul->a, function, NULL, a, desc->transa);
    status = status ?: view_make(&matmul->b, function, NULL, b, desc->transb);
    status = status ?: view_addend(&matmul->c, function, c ?: d);
    status = status ?: view_make(&matmul->d, function, NULL, d, OP_N);
    if (status)
        return status;
    if (!shapes_agree(matmul))
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "the shapes do not agree");
    if (!matmul_takes_types(desc->compute_type, desc->scale_type, matmul->a.layout.type,
                            matmul->b.layout.type, matmul->c.layout.type, matmul->d.layout.type))
        return stand_in_refuse(BLAS_INVALID_VALUE, function, "these types do not go together");
    matmul->type = compute_accumulator(desc->compute_type) == R_32I
                       ? R_64F
                       : number_working_type(desc->scale_type);
    matmul->has_fast_sums = desc->fast_accumulation && is_fp8(matmul->a.layout.type) &&
                            stand_in_device_attribute(cudaDevAttrComputeCapabilityMajor) == 9;
    status = check_options(matmul);
    status = status ?: settle_bias_type(matmul);
    status = status ?: check_scales(matmul);
    status = status ?: check_factors_by_row(matmul);
    return status ?: check_fp8_layouts(matmul);
}
