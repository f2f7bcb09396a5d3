/* The words in which routines are written down and exported. */
#ifndef HOSTWARP_LIBS_BLAS_ROWS_H
#define HOSTWARP_LIBS_BLAS_ROWS_H

#include "libs/blas/routine.h"

/* clang-format off */
#define ARGUMENT(kind_, ...) {.kind = ARGUMENT_##kind_, __VA_ARGS__}

#define TRANSA ARGUMENT(CHOICE, CHOICE_TRANSA)
#define TRANSB ARGUMENT(CHOICE, CHOICE_TRANSB)
#define UPLO   ARGUMENT(CHOICE, CHOICE_UPLO)
#define DIAG   ARGUMENT(CHOICE, CHOICE_DIAG)
#define SIDE   ARGUMENT(CHOICE, CHOICE_SIDE)

#define M     ARGUMENT(SIZE, SIZE_M)
#define N     ARGUMENT(SIZE, SIZE_N)
#define K     ARGUMENT(SIZE, SIZE_K)
#define KL    ARGUMENT(SIZE, SIZE_KL)
#define KU    ARGUMENT(SIZE, SIZE_KU)
#define BATCH ARGUMENT(SIZE, SIZE_BATCH)

#define ALPHA      ARGUMENT(SCALAR, SCALAR_ALPHA, .length = 1)
#define BETA       ARGUMENT(SCALAR, SCALAR_BETA, .length = 1)
#define REAL_ALPHA ARGUMENT(SCALAR, SCALAR_ALPHA, .is_real = true, .length = 1)
#define REAL_BETA  ARGUMENT(SCALAR, SCALAR_BETA, .is_real = true, .length = 1)
#define SCALAR_TYPE ARGUMENT(SCALAR_TYPE)

/* An operand's address alone, then what may follow it. */
#define MATRIX_AT(slot, access, rows, columns, flip) \
    ARGUMENT(OPERAND, slot, SIZE_##rows, SIZE_##columns, CHOICE_##flip, access)
#define VECTOR_AT(slot, access, length, flipped_length, flip) \
    ARGUMENT(OPERAND, slot, SIZE_##length, SIZE_##flipped_length, CHOICE_##flip, access, true)
#define TYPE(slot)   ARGUMENT(OPERAND_TYPE, slot)
#define STEP(slot)   ARGUMENT(STEP, slot)
#define STRIDE(slot) ARGUMENT(STRIDE, slot)

#define MATRIX(slot, access, rows, columns) \
    ARGUMENT(OPERAND, slot, SIZE_##rows, SIZE_##columns, CHOICE_NONE, access), STEP(slot)
/* op(slot) has these rows and columns. */
#define OP_MATRIX(slot, rows, columns, flip) \
    ARGUMENT(OPERAND, slot, SIZE_##rows, SIZE_##columns, CHOICE_##flip, READS), STEP(slot)
#define DENSE(slot, access, length) \
    ARGUMENT(OPERAND, slot, SIZE_##length, SIZE_ONE, CHOICE_NONE, access, true)
#define VECTOR(slot, access, length) \
    ARGUMENT(OPERAND, slot, SIZE_##length, SIZE_ONE, CHOICE_NONE, access, true), STEP(slot)

#define RESULT         ARGUMENT(RESULT, POINTER_RESULT, .access = WRITES, .length = 1)
#define INDEX_RESULT   ARGUMENT(RESULT, POINTER_RESULT, .access = WRITES, .is_index = true, .length = 1)
#define RESULT_TYPE    ARGUMENT(RESULT_TYPE)
#define POINTER(slot)  ARGUMENT(POINTER, POINTER_##slot)
#define EXECUTION_TYPE ARGUMENT(EXECUTION_TYPE)
#define COMPUTE_TYPE   ARGUMENT(COMPUTE_TYPE)
#define ALGORITHM      ARGUMENT(ALGORITHM)

/* Defines routine_ID. `pattern` is that of struct fortran_routine. */
#define CHECKED_ROUTINE(id, pattern_, run, check, traits, ...)              \
    static struct fortran_routine fortran_##id = {.pattern = (pattern_)};     \
    static const struct routine routine_##id = {&fortran_##id, run, check, traits, {__VA_ARGS__}};
#define OWN_ROUTINE(id, pattern, run, traits, ...) \
    CHECKED_ROUTINE(id, pattern, run, NULL, traits, __VA_ARGS__)
/* One that OpenBLAS has under the same arguments. */
#define ROUTINE(id, pattern, traits, ...) \
    CHECKED_ROUTINE(id, pattern, blas_run_fortran, NULL, traits, __VA_ARGS__)
/* The same for one that adds a product to beta times its result. */
#define PRODUCT_ROUTINE(id, pattern, traits, ...) \
    CHECKED_ROUTINE(id, pattern, blas_run_product, NULL, traits, __VA_ARGS__)

/* Every argument of cuBLAS is an integer or a pointer, which x86-64 passes alike whether or not the
 * function is variadic. */
#define ENTRY(name, id, interface, ...)                                                    \
    EXPORTED int name(const struct blas_handle *handle, ...)                               \
    {                                                                                      \
        static const struct blas_entry entry = {#name, &routine_##id, interface, {__VA_ARGS__}}; \
        va_list list;                                                                      \
        va_start(list, handle);                                                            \
        int status = blas_enter(&entry, handle, list);                                     \
        va_end(list);                                                                      \
        return status;                                                                     \
    }

/* The same routine in cublas.h. x86-64 passes scalars in vector registers and all else in the
 * others, each kind in its own order. No routine's scalars need more than four. */
#define LEGACY_ENTRY(type, member, name, id, ...)                                              \
    EXPORTED type cublas##name(double first, double second, double third, double fourth, ...)  \
    {                                                                                          \
        static const struct blas_entry entry =                                                 \
            {"cublas" #name, &routine_##id, SIZES_32, {__VA_ARGS__}};                          \
        va_list list;                                                                          \
        va_start(list, fourth);                                                                \
        union legacy_result result =                                                           \
            blas_enter_legacy(&entry, (double[]){first, second, third, fourth}, list);         \
        va_end(list);                                                                          \
        return result.member;                                                                  \
    }

/* The forms in which a name is exported: what follows it is the routine and its three types. */
#define ONE(name, id, ...)  ENTRY(cublas##name, id, SIZES_32, __VA_ARGS__)
#define BOTH(name, id, ...) ENTRY(cublas##name, id, SIZES_32, __VA_ARGS__) \
                            ENTRY(cublas##name##_64, id, SIZES_64, __VA_ARGS__)
#define LEGACY(...)         LEGACY_ENTRY(double complex, number, __VA_ARGS__)
#define ONLY_V2(name, ...)  BOTH(name##_v2, __VA_ARGS__)
#define V2(...)             ONLY_V2(__VA_ARGS__) LEGACY(__VA_ARGS__)
#define IN_XT(name, id, ...) ENTRY(cublasXt##name, id, XT, __VA_ARGS__)
#define V2_XT(name, ...)    V2(name, __VA_ARGS__) IN_XT(name, __VA_ARGS__)
#define BOTH_XT(name, ...)  BOTH(name, __VA_ARGS__) IN_XT(name, __VA_ARGS__)

#define TYPED(form, name, id, type) form(name, id, type, type, type)
#define REALS(form, id)     TYPED(form, S##id, id, R_32F) TYPED(form, D##id, id, R_64F)
#define COMPLEXES(form, id) TYPED(form, C##id, id, C_32F) TYPED(form, Z##id, id, C_64F)
#define ALL_FOUR(form, id)  REALS(form, id) COMPLEXES(form, id)
/* For a routine whose arguments give all types. */
#define UNTYPED(name, id)   TYPED(BOTH, name, id, NO_TYPE)
/* clang-format on */

#endif
