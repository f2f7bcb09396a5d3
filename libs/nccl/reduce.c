#include "libs/nccl/reduce.h"

#include "libs/common/number.h"

/* clang-format off */
/* Name, type in memory, type that holds a value, type in which to add, and how it is stored. */
#define TYPES(X)                                               \
    X(ncclInt8,       int8_t,   int8_t,   uint32_t, INTEGER)   \
    X(ncclUint8,      uint8_t,  uint8_t,  uint32_t, INTEGER)   \
    X(ncclInt32,      int32_t,  int32_t,  uint32_t, INTEGER)   \
    X(ncclUint32,     uint32_t, uint32_t, uint32_t, INTEGER)   \
    X(ncclInt64,      int64_t,  int64_t,  uint64_t, INTEGER)   \
    X(ncclUint64,     uint64_t, uint64_t, uint64_t, INTEGER)   \
    X(ncclFloat32,    float,    float,    float,    R_32F)     \
    X(ncclFloat64,    double,   double,   double,   R_64F)     \
    X(ncclFloat16,    uint16_t, double,   double,   R_16F)     \
    X(ncclBfloat16,   uint16_t, double,   double,   R_16BF)    \
    X(ncclFloat8e4m3, uint8_t,  double,   double,   R_E4M3)    \
    X(ncclFloat8e5m2, uint8_t,  double,   double,   R_E5M2)
/* clang-format on */
#define INTEGER NO_TYPE
#define IS_NARROW(format) ((format) != INTEGER && (format) != R_32F && (format) != R_64F)

/* Sets each of `values` to an expression of itself, `x`, and of `y`. */
#define UPDATE(name, value, other, result)           \
    for (size_t i = 0; i < count; i++) {             \
        value x = load_##name(values, i), y = other; \
        store_##name(values, i, (value)(result));    \
    }

/* A maximum or a minimum prefers a number to a NaN, as a GPU's instructions do. */
#define DEFINE(name, stored, value, wide, format)                                                \
    static value load_##name(const void *array, size_t i)                                        \
    {                                                                                            \
        return IS_NARROW(format) ? (value)creal(number_load_narrow(format, array, (int64_t)i))   \
                                 : (value)((const stored *)array)[i];                            \
    }                                                                                            \
    static void store_##name(void *array, size_t i, value x)                                     \
    {                                                                                            \
        if (IS_NARROW(format))                                                                   \
            number_store_narrow(format, array, (int64_t)i, (double)x);                           \
        else                                                                                     \
            ((stored *)array)[i] = (stored)x;                                                    \
    }                                                                                            \
    static void combine_##name(void *restrict values, const void *restrict others, size_t count, \
                               enum reduction reduction)                                         \
    {                                                                                            \
        if (reduction == ncclProd)                                                               \
            UPDATE(name, value, load_##name(others, i), (wide)x *(wide)y)                        \
        else if (reduction == ncclMax)                                                           \
            UPDATE(name, value, load_##name(others, i),                                          \
                   y > x || __builtin_isnan((double)x) ? y : x)                                  \
        else if (reduction == ncclMin)                                                           \
            UPDATE(name, value, load_##name(others, i),                                          \
                   y < x || __builtin_isnan((double)x) ? y : x)                                  \
        else                                                                                     \
            UPDATE(name, value, load_##name(others, i), (wide)x + (wide)y)                       \
    }                                                                                            \
    static void scale_##name(void *values, size_t count, const void *factor)                     \
    {                                                                                            \
        value loaded = load_##name(factor, 0);                                                   \
        UPDATE(name, value, loaded, (wide)x *(wide)y)                                            \
    }                                                                                            \
    static void divide_##name(void *values, size_t count, int ranks)                             \
    {                                                                                            \
        stored reciprocal = 0;                                                                   \
        if (format == INTEGER) {                                                                 \
            for (stored *each = values; count--; each++)                                         \
                *each = (stored)(*each / (int64_t)ranks);                                        \
            return;                                                                              \
        }                                                                                        \
        store_##name(&reciprocal, 0, (value)(1.0 / ranks));                                      \
        scale_##name(values, count, &reciprocal);                                                \
    }
/* NOLINTNEXTLINE(bugprone-*,cert-str34-c,misc-redundant-expression): one body serves all types. */
TYPES(DEFINE)

const struct element elements[TYPE_COUNT] = {
#define ROW(name, stored, value, wide, format)              \
    [name] = {#name,        sizeof(stored), combine_##name, \
              scale_##name, divide_##name,  format == INTEGER},
    TYPES(ROW) /* NOLINT(misc-redundant-expression) */
};
