#include "libs/common/number.h"

#include "base/debug.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct format {
    uint8_t size;
    enum number_type real, working;
    /* For the real floating-point types narrower than float: */
    uint8_t exponent_bits, fraction_bits;
    uint16_t largest; /* the code of the largest finite value */
    bool has_infinity;
} formats[] = {
    [R_32F] = {.size = 4, R_32F, R_32F},
    [R_64F] = {.size = 8, R_64F, R_64F},
    [C_32F] = {.size = 8, R_32F, C_32F},
    [C_64F] = {.size = 16, R_64F, C_64F},
    [R_16F] = {2, R_16F, R_32F, 5, 10, 0x7bff, true},
    [C_16F] = {.size = 4, R_16F, C_32F},
    [R_16BF] = {2, R_16BF, R_32F, 8, 7, 0x7f7f, true},
    [C_16BF] = {.size = 4, R_16BF, C_32F},
    [R_E4M3] = {1, R_E4M3, R_32F, 4, 3, 0x7e, false},
    [R_E5M2] = {1, R_E5M2, R_32F, 5, 2, 0x7b, true},
    [R_8I] = {.size = 1, R_8I, R_32F},
    [C_8I] = {.size = 2, R_8I, C_32F},
    [R_32I] = {.size = 4, R_32I, R_64F},
};

size_t number_size(enum number_type type)
{
    return (unsigned)type < COUNT_OF(formats) ? formats[type].size : 0;
}

enum number_type number_real_type(enum number_type type)
{
    return formats[type].real;
}

enum number_type number_working_type(enum number_type type)
{
    return formats[type].working;
}

union double_bits {
    double value;
    uint64_t bits;
};

static double power_of_two(int exponent)
{
    return (union double_bits){.bits = (uint64_t)(exponent + 1023) << 52}.value;
}

static int least_exponent(const struct format *format)
{
    return 2 - (1 << (format->exponent_bits - 1));
}

static double decode(const struct format *format, unsigned code)
{
    unsigned sign = 1U << (format->exponent_bits + format->fraction_bits);
    unsigned magnitude = code & (sign - 1);
    int steps = (int)(magnitude >> format->fraction_bits); /* binades above the subnormals' */
    steps -= steps > 0;
    double value = (magnitude - (steps << format->fraction_bits)) *
                   power_of_two(least_exponent(format) + steps - format->fraction_bits);
    if (magnitude > format->largest)
        value = format->has_infinity && magnitude == format->largest + 1U ? INFINITY : NAN;
    return code & sign ? -value : value;
}

static unsigned encode(const struct format *format, double value)
{
    unsigned sign = 1U << (format->exponent_bits + format->fraction_bits);
    if (isnan(value))
        return sign - 1;
    double size = fabs(value) < 0x1p200 ? fabs(value) : 0x1p200;
    int exponent = (int)((union double_bits){size}.bits >> 52) - 1023;
    exponent = exponent > least_exponent(format) ? exponent : least_exponent(format);
    /* A significand that rounds up to the next binade carries into the exponent. */
    unsigned code = ((unsigned)(exponent - least_exponent(format)) << format->fraction_bits) +
                    (unsigned)lrint(size * power_of_two(format->fraction_bits - exponent));
    if (code > format->largest)
        code = format->largest + (format->size > 1);
    return signbit(value) ? code | sign : code;
}

static double load_real(enum number_type type, const void *array, int64_t index)
{
    if (type == R_8I)
        return ((const int8_t *)array)[index];
    if (type == R_32I)
        return ((const int32_t *)array)[index];
    return decode(&formats[type], formats[type].size == 1 ? ((const uint8_t *)array)[index]
                                                          : ((const uint16_t *)array)[index]);
}

static void store_real(enum number_type type, void *array, int64_t index, double value)
{
    if (type == R_8I)
        ((int8_t *)array)[index] = (int8_t)lrint(fmin(fmax(value, INT8_MIN), INT8_MAX));
    else if (type == R_32I)
        ((uint32_t *)array)[index] = (uint32_t)lrint(value);
    else if (formats[type].size == 1)
        ((uint8_t *)array)[index] = (uint8_t)encode(&formats[type], value);
    else
        ((uint16_t *)array)[index] = (uint16_t)encode(&formats[type], value);
}

double complex number_load_narrow(enum number_type type, const void *array, int64_t index)
{
    enum number_type real = formats[type].real;
    if (real == type)
        return load_real(type, array, index);
    return __builtin_complex(load_real(real, array, 2 * index),
                             load_real(real, array, 2 * index + 1));
}

void number_store_narrow(enum number_type type, void *array, int64_t index, double complex value)
{
    enum number_type real = formats[type].real;
    if (real == type) {
        store_real(type, array, index, creal(value));
    } else {
        store_real(real, array, 2 * index, creal(value));
        store_real(real, array, 2 * index + 1, cimag(value));
    }
}

/* A caller that passes a constant type gets a loop of its own. */
__attribute__((always_inline)) static inline void
scale_as(enum number_type type, void *elements, int64_t count, int64_t step, double complex factor)
{
    for (int64_t i = 0; i < count; i++) {
        double complex value = number_load(type, elements, i * step);
        double real = creal(factor) * creal(value) - cimag(factor) * cimag(value);
        double imaginary = creal(factor) * cimag(value) + cimag(factor) * creal(value);
        number_store(type, elements, i * step, __builtin_complex(real, imaginary));
    }
}

static void scale(enum number_type type, void *elements, int64_t count, int64_t step,
                  double complex factor)
{
    if (type == C_32F)
        scale_as(C_32F, elements, count, step, factor);
    else if (type == C_64F)
        scale_as(C_64F, elements, count, step, factor);
    else
        scale_as(type, elements, count, step, factor);
}

void matrix_scale(const struct matrix *matrix, enum matrix_part part, double complex factor)
{
    if (matrix->rows == 1) { /* a vector */
        scale(matrix->type, matrix->data, matrix->columns, matrix->step, factor);
        return;
    }
    for (int64_t column = 0; column < matrix->columns; column++) {
        struct row_range rows = matrix_part_rows(matrix, part, column);
        scale(matrix->type, matrix_address(matrix, rows.first, column), rows.end - rows.first, 1,
              factor);
    }
}

size_t matrix_span(const struct matrix *matrix)
{
    if (matrix->rows <= 0 || matrix->columns <= 0)
        return 0;
    size_t span = 0;
    if (__builtin_mul_overflow(matrix->columns - 1, matrix->step, &span) ||
        __builtin_add_overflow(span, matrix->rows, &span) ||
        __builtin_mul_overflow(span, number_size(matrix->type), &span))
        return SIZE_MAX;
    return span;
}

struct matrix matrix_allocate(enum number_type type, int64_t rows, int64_t columns)
{
    struct matrix matrix = {NULL, type, rows, columns, rows > 0 ? rows : 1};
    matrix.data = calloc(matrix_span(&matrix) ?: 1, 1);
    return matrix;
}

void matrix_copy(const struct matrix *to, const struct matrix *from)
{
    size_t size = number_size(from->type);
    for (int64_t column = 0; column < from->columns; column++) {
        if (to->type == from->type) {
            memmove(to->data + column * to->step * size, from->data + column * from->step * size,
                    from->rows * size);
            continue;
        }
        for (int64_t row = 0; row < from->rows; row++)
            matrix_set(to, row, column, matrix_get(from, row, column));
    }
}

struct matrix matrix_as_type(const struct matrix *matrix, enum number_type type)
{
    if (matrix->type == type)
        return *matrix;
    struct matrix copy = matrix_allocate(type, matrix->rows, matrix->columns);
    if (copy.data)
        matrix_copy(&copy, matrix);
    return copy;
}
