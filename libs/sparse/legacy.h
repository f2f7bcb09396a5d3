/* The routines that take bare arrays. Each is a row that lists its arguments. From that list they
 * are read and checked, and one function then serves all four types. */
#ifndef HOSTWARP_LIBS_SPARSE_LEGACY_H
#define HOSTWARP_LIBS_SPARSE_LEGACY_H

#include "libs/sparse/call.h"

#include <stdarg.h>

enum { BY_ROW, BY_COLUMN };

struct legacy_matrix {
    const struct mat_descr *descr;
    void *values, *offsets, *indices;
    int count;         /* -1 if it is not given */
    int height, width; /* of a block; a width of 0 is the height */
};

/* A call's arguments. Those that a row does not list are 0, except that n and the heights are 1. */
struct legacy {
    const char *name;
    const struct sparse_handle *handle;
    enum number_type type;
    int direction, op_a, op_x, base, m, n, k, x_step, y_step, algorithm, policy;
    struct legacy_matrix a, b, c;
    void *alpha, *beta, *x, *y, *buffer, *size;
    struct sparse_call call;
};

enum argument_rule {
    END_OF_ARGUMENTS,
    /* Integers: */
    ANY_INTEGER,
    NOT_NEGATIVE,
    POSITIVE,
    ZERO_OR_ONE,
    AN_OPERATION,
    /* Pointers. An array is judged when the work is due, as a kernel's would be. */
    ANY_POINTER,
    NOT_NULL,
    GENERAL_MATRIX,
};

struct argument {
    const char *name;
    uint16_t offset; /* in struct legacy */
    uint8_t rule;
};

/* Fills in `in`, whose first three members are set. Returns a status. */
int legacy_read(struct legacy *in, const struct argument *arguments, va_list list);

/* The sizes are in blocks. */
struct sparse legacy_matrix(const struct legacy *in, const struct legacy_matrix *matrix,
                            int64_t rows, int64_t columns);
/* A column-major matrix that has these rows and n columns after the operation. */
int legacy_dense(const struct legacy *in, int operation, void *data, int64_t rows, int step,
                 struct dense *x);
/* Adds the scalars to the call. */
int legacy_submit(struct legacy *in, bool (*run)(struct sparse_call *call));

/* These answer a request for a buffer's size, as an int and as a size_t. */
int legacy_answer_int(struct legacy *in);
int legacy_answer_size(struct legacy *in);

/* For a running call: gives the number of entries as its result, if it has one. The second also
 * gives that of each row, in the first of its arrays. */
bool legacy_give_total(const struct sparse_call *call, const struct pattern *pattern);
bool legacy_give_counts(const struct sparse_call *call, const struct pattern *pattern);

/* clang-format off */
#define ARGUMENT(member, rule) {#member, offsetof(struct legacy, member), rule}

#define DIRECTION ARGUMENT(direction, ZERO_OR_ONE)
#define OP_A      ARGUMENT(op_a, AN_OPERATION)
#define OP_X      ARGUMENT(op_x, AN_OPERATION)
#define BASE      ARGUMENT(base, ZERO_OR_ONE)
#define POLICY    ARGUMENT(policy, ZERO_OR_ONE)
#define ACTION    ARGUMENT(call.option, ZERO_OR_ONE)
#define ALGORITHM ARGUMENT(algorithm, NOT_NEGATIVE)
#define M         ARGUMENT(m, NOT_NEGATIVE)
#define N         ARGUMENT(n, NOT_NEGATIVE)
#define K         ARGUMENT(k, NOT_NEGATIVE)
#define ALPHA     ARGUMENT(alpha, NOT_NULL)
#define BETA      ARGUMENT(beta, NOT_NULL)
#define X         ARGUMENT(x, ANY_POINTER)
#define Y         ARGUMENT(y, ANY_POINTER)
#define X_STEP    ARGUMENT(x_step, NOT_NEGATIVE)
#define Y_STEP    ARGUMENT(y_step, NOT_NEGATIVE)
#define ARRAY(k)  ARGUMENT(call.arrays[k], ANY_POINTER)
#define RESULT    ARGUMENT(call.result, ANY_POINTER)
#define INFO      ARGUMENT(call.plan, NOT_NULL)
#define BUFFER    ARGUMENT(buffer, NOT_NULL)
#define SIZE      ARGUMENT(size, NOT_NULL)

#define DESCR(m)   ARGUMENT(m.descr, GENERAL_MATRIX)
#define NNZ(m)     ARGUMENT(m.count, NOT_NEGATIVE)
#define VALUES(m)  ARGUMENT(m.values, ANY_POINTER)
#define OFFSETS(m) ARGUMENT(m.offsets, ANY_POINTER)
#define INDICES(m) ARGUMENT(m.indices, ANY_POINTER)
#define BLOCK(m)   ARGUMENT(m.height, POSITIVE)
#define BLOCKS(m)  BLOCK(m), ARGUMENT(m.width, POSITIVE)
#define PATTERN(m) OFFSETS(m), INDICES(m)
#define ARRAYS(m)  VALUES(m), PATTERN(m)
#define MATRIX(m)  DESCR(m), ARRAYS(m)

/* Every argument is an integer or a pointer, which x86-64 passes alike whether or not the function
 * is variadic. A row may stop before a buffer that a GPU does not check. */
#define ENTRY(exported, type_, function, arguments)                          \
    EXPORTED int cusparse##exported(const struct sparse_handle *handle, ...) \
    {                                                                        \
        struct legacy in = {__func__, handle, .type = (type_)};              \
        va_list list;                                                        \
        va_start(list, handle);                                              \
        int status = legacy_read(&in, arguments, list);                      \
        va_end(list);                                                        \
        return status ?: function(&in);                                      \
    }
#define ARGUMENT_LIST(name, ...) static const struct argument name##_arguments[] = {__VA_ARGS__, {0}};
#define UNTYPED(name, function, ...) \
    ARGUMENT_LIST(name, __VA_ARGS__) ENTRY(name, NO_TYPE, function, name##_arguments)
#define TYPED(name, function, ...)                                                              \
    ARGUMENT_LIST(name, __VA_ARGS__)                                                            \
    ENTRY(S##name, R_32F, function, name##_arguments) ENTRY(D##name, R_64F, function, name##_arguments) \
    ENTRY(C##name, C_32F, function, name##_arguments) ENTRY(Z##name, C_64F, function, name##_arguments)
/* clang-format on */

#endif
