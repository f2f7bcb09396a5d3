/* The element types of cudaDataType. A double complex holds a value of any of them exactly. */
#ifndef HOSTWARP_LIBS_COMMON_NUMBER_H
#define HOSTWARP_LIBS_COMMON_NUMBER_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum number_type {
    NO_TYPE = -1,
    R_32F = 0,
    R_64F = 1,
    R_16F = 2,
    R_8I = 3,
    C_32F = 4,
    C_64F = 5,
    C_16F = 6,
    C_8I = 7,
    R_32I = 10,
    R_16BF = 14,
    C_16BF = 15,
    R_E4M3 = 28,
    R_E5M2 = 29,
};

/* Room for one element of any type. */
union number {
    double complex widest;
    char bytes[sizeof(double complex)];
};

/* 0 for a type that is none of the above. The other functions take only those above. */
size_t number_size(enum number_type type);
/* The type of its real part. */
enum number_type number_real_type(enum number_type type);
/* The one of R_32F, R_64F, C_32F and C_64F in which to compute with it. */
enum number_type number_working_type(enum number_type type);

static inline bool number_is_complex(enum number_type type)
{
    return number_real_type(type) != type;
}

static inline bool number_is_nan(double complex value)
{
    return __builtin_isnan(creal(value)) || __builtin_isnan(cimag(value));
}

double complex number_load_narrow(enum number_type type, const void *array, int64_t index);
void number_store_narrow(enum number_type type, void *array, int64_t index, double complex value);

static inline double complex number_load(enum number_type type, const void *array, int64_t index)
{
    switch (type) {
    case R_32F:
        return ((const float *)array)[index];
    case R_64F:
        return ((const double *)array)[index];
    case C_32F:
        return ((const float complex *)array)[index];
    case C_64F:
        return ((const double complex *)array)[index];
    default:
        return number_load_narrow(type, array, index);
    }
}

/* Rounds to nearest even. Eight-bit types saturate, and R_32I wraps. */
static inline void number_store(enum number_type type, void *array, int64_t index,
                                double complex value)
{
    switch (type) {
    case R_32F:
        ((float *)array)[index] = (float)creal(value);
        break;
    case R_64F:
        ((double *)array)[index] = creal(value);
        break;
    case C_32F:
        ((float complex *)array)[index] = (float complex)value;
        break;
    case C_64F:
        ((double complex *)array)[index] = value;
        break;
    default:
        number_store_narrow(type, array, index, value);
    }
}

/* The nearest value that the type can hold. */
static inline double complex number_round(enum number_type type, double complex value)
{
    union number stored;
    number_store(type, &stored, 0, value);
    return number_load(type, &stored, 0);
}

/* A column-major matrix. */
struct matrix {
    char *data;
    enum number_type type;
    int64_t rows, columns, step; /* the step is from one column to the next, in elements */
};

static inline double complex matrix_get(const struct matrix *matrix, int64_t row, int64_t column)
{
    return number_load(matrix->type, matrix->data, row + column * matrix->step);
}

static inline void matrix_set(const struct matrix *matrix, int64_t row, int64_t column,
                              double complex value)
{
    number_store(matrix->type, matrix->data, row + column * matrix->step, value);
}

static inline char *matrix_address(const struct matrix *matrix, int64_t row, int64_t column)
{
    return matrix->data + (size_t)(row + column * matrix->step) * number_size(matrix->type);
}

enum matrix_part { WHOLE_MATRIX, LOWER_TRIANGLE, UPPER_TRIANGLE };

struct row_range {
    int64_t first, end;
};

/* The rows of one column that lie in that part. A triangle includes the diagonal. */
static inline struct row_range matrix_part_rows(const struct matrix *matrix, enum matrix_part part,
                                                int64_t column)
{
    return (struct row_range){part == LOWER_TRIANGLE ? column : 0,
                              part == UPPER_TRIANGLE ? column + 1 : matrix->rows};
}

/* Multiplies as a GPU does: with no shortcut for any factor, so that every NaN spreads. */
void matrix_scale(const struct matrix *matrix, enum matrix_part part, double complex factor);

/* The bytes from its first element to the end of its last; SIZE_MAX if that overflows. */
size_t matrix_span(const struct matrix *matrix);
/* A dense matrix of zeros, whose data the caller frees. They are NULL if memory ran out. */
struct matrix matrix_allocate(enum number_type type, int64_t rows, int64_t columns);
/* Converts if the types differ. The shape is that of `from`. */
void matrix_copy(const struct matrix *to, const struct matrix *from);
/* The matrix itself if it has that type, or else a copy as from matrix_allocate. */
struct matrix matrix_as_type(const struct matrix *matrix, enum number_type type);

#endif
