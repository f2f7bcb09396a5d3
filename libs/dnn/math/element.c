/* Converts rows of elements to and from doubles. */
#include "libs/dnn/math/tensor.h"

#include "base/x86/attributes.h"

#include <math.h>

union float_bits {
    float value;
    uint32_t bits;
};

static inline float from_bits(uint32_t bits)
{
    return (union float_bits){.bits = bits}.value;
}

static inline uint32_t to_bits(float value)
{
    return (union float_bits){value}.bits;
}

/* These four have no branches that would keep a loop from being vectorized. */
static inline float from_half(uint32_t code)
{
    uint32_t magnitude = code & 0x7fff;
    uint32_t is_special = -(uint32_t)(magnitude >= 0x7c00),
             is_small = -(uint32_t)(magnitude < 0x400);
    uint32_t normal = ((magnitude << 13) + (112U << 23)) | (is_special & 0xffU << 23);
    uint32_t subnormal = to_bits((float)(int)magnitude * 0x1p-24F);
    return from_bits((subnormal & is_small) | (normal & ~is_small) | (code & 0x8000) << 16);
}

static inline uint16_t to_half(double value)
{
    uint32_t bits = to_bits((float)value), magnitude = bits & 0x7fffffff;
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* A half's least step is the last bit of 0.5, so this addition does the rounding. */
    uint32_t subnormal = to_bits(from_bits(magnitude) + 0.5F) - to_bits(0.5F);
    uint32_t code = magnitude < 113U << 23 ? subnormal : MIN(normal, 0x7c00);
    return magnitude > 0x7f800000 ? 0x7fff : code | (bits >> 16 & 0x8000);
}

static inline float from_bfloat(uint32_t code)
{
    return from_bits(code << 16);
}

static inline uint16_t to_bfloat(double value)
{
    uint32_t bits = to_bits((float)value);
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static double from_byte_float(enum number_type type, uint8_t code)
{
    return creal(number_load(type, &code, 0));
}

static uint8_t to_byte_float(enum number_type type, double value)
{
    uint8_t code = 0;
    number_store(type, &code, 0, value);
    return code;
}

static inline double saturated(double value, double least, double most)
{
    double number = isnan(value) ? 0 : value, above = MAX(number, least);
    return rint(MIN(above, most));
}

/* Name, storage, whether it is an integer; the value of a stored `v`, and what to store for `v`. */
#define EACH_TYPE(TYPE)                                                              \
    TYPE(FLOAT, float, false, v, v)                                                  \
    TYPE(DOUBLE, double, false, v, v)                                                \
    TYPE(HALF, uint16_t, false, from_half(v), to_half(v))                            \
    TYPE(BFLOAT16, uint16_t, false, from_bfloat(v), to_bfloat(v))                    \
    TYPE(E4M3, uint8_t, false, from_byte_float(R_E4M3, v), to_byte_float(R_E4M3, v)) \
    TYPE(E5M2, uint8_t, false, from_byte_float(R_E5M2, v), to_byte_float(R_E5M2, v)) \
    TYPE(INT8, int8_t, true, v, saturated(v, INT8_MIN, INT8_MAX))                    \
    TYPE(UINT8, uint8_t, true, v, saturated(v, 0, UINT8_MAX))                        \
    TYPE(INT32, int32_t, true, v, saturated(v, INT32_MIN, INT32_MAX))                \
    TYPE(UINT32, uint32_t, true, v, saturated(v, 0, UINT32_MAX))                     \
    TYPE(INT64, int64_t, true, v, saturated(v, -0x1p63, 0x1p63 - 1024))              \
    TYPE(BOOLEAN, uint8_t, true, v != 0, v != 0)                                     \
    TYPE(BYTE_BOOLEAN, uint8_t, true, v != 0, v != 0)

/* The loop is written out twice, since only that for adjacent elements vectorizes well. */
#define EACH_ELEMENT(...)                                                  \
    for (int i = 0, at = 0; step == 1 && i < count; at = ++i) {            \
        __VA_ARGS__;                                                       \
    }                                                                      \
    for (int64_t i = 0, at = 0; step != 1 && i < count; i++, at += step) { \
        __VA_ARGS__;                                                       \
    }

#define CONVERTERS(NAME, storage, is_integer, loaded, stored)                                      \
    CPU_UNFUSED_WIDTHS static void load_##NAME(const void *restrict from, int64_t step, int count, \
                                               double *restrict to)                                \
    {                                                                                              \
        EACH_ELEMENT(storage v = ((const storage *)from)[at]; to[i] = (double)(loaded))            \
    }                                                                                              \
    CPU_UNFUSED_WIDTHS static void store_##NAME(void *restrict to, int64_t step, int count,        \
                                                const double *restrict from)                       \
    {                                                                                              \
        EACH_ELEMENT(double v = from[i]; ((storage *)to)[at] = (storage)(stored))                  \
    }
EACH_TYPE(CONVERTERS)

static const struct {
    size_t size;
    bool is_integer;
    void (*load)(const void *from, int64_t step, int count, double *to);
    void (*store)(void *to, int64_t step, int count, const double *from);
} types[ELEMENT_TYPE_COUNT] = {
#define ROW_OF(NAME, storage, is_integer, ...) \
    [ELEMENT_##NAME] = {sizeof(storage), is_integer, load_##NAME, store_##NAME},
    EACH_TYPE(ROW_OF)};

size_t element_size(enum element_type type)
{
    return (unsigned)type < ELEMENT_TYPE_COUNT ? types[type].size : 0;
}

bool element_is_integer(enum element_type type)
{
    return types[type].is_integer;
}

enum element_type element_working_type(enum element_type type)
{
    return type == ELEMENT_DOUBLE || element_is_integer(type) ? ELEMENT_DOUBLE : ELEMENT_FLOAT;
}

void elements_load(enum element_type type, const void *from, int64_t step, int count, double *to)
{
    types[type].load(from, step, count, to);
}

void elements_store(enum element_type type, void *to, int64_t step, int count, const double *from)
{
    types[type].store(to, step, count, from);
}
