/* Listing, choosing and configuring algorithms. There is one. It needs no workspace and has nothing
 * to tune, which its capabilities say. */
#include "libs/blaslt/matmul.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

static const struct algorithm the_algorithm = {.splits = 1};

struct heuristic_result {
    struct algorithm algorithm;
    size_t workspace_size;
    int status;
    float waves;
    int reserved[4];
};

static int try_algorithm(const char *function, const struct matmul_desc *desc,
                         const struct layout *a, const struct layout *b, const struct layout *c,
                         const struct layout *d, struct heuristic_result *result)
{
    struct matmul matmul;
    int status = matmul_describe(&matmul, function, desc, a, b, c, d);
    *result = (struct heuristic_result){the_algorithm, .status = status, .waves = 1};
    return status;
}

EXPORTED int cublasLtMatmulAlgoGetHeuristic(const void *handle, const struct matmul_desc *desc,
                                            const struct layout *a, const struct layout *b,
                                            const struct layout *c, const struct layout *d,
                                            const struct preference *preference, int wanted,
                                            struct heuristic_result *results, int *found)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!preference || wanted <= 0 || !results || !found)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "NULL, or no room for a result");
    int status = try_algorithm(__func__, desc, a, b, c, d, results);
    *found = status == BLAS_SUCCESS;
    return status;
}

EXPORTED int cublasLtMatmulAlgoCheck(const void *handle, const struct matmul_desc *desc,
                                     const struct layout *a, const struct layout *b,
                                     const struct layout *c, const struct layout *d,
                                     const struct algorithm *algorithm,
                                     struct heuristic_result *result)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!algorithm || !result)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "the algorithm or the result is NULL");
    struct algorithm kept = result->algorithm;
    int status = try_algorithm(__func__, desc, a, b, c, d, result);
    result->algorithm = kept;
    return status;
}

EXPORTED int cublasLtMatmulAlgoGetIds(const void *handle, int compute_type, int scale, int a, int b,
                                      int c, int d, int wanted, int *ids, int *found)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (wanted <= 0 || !ids || !found)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "NULL, or no room for a result");
    if (!matmul_takes_types(compute_type, scale, a, b, c, d))
        return stand_in_refuse(BLAS_NOT_SUPPORTED, __func__, "these types do not go together");
    ids[0] = the_algorithm.id;
    *found = 1;
    return BLAS_SUCCESS;
}

/* The numbers that a card has all stand for our algorithm. */
EXPORTED int cublasLtMatmulAlgoInit(const void *handle, int compute_type, int scale, int a, int b,
                                    int c, int d, int id, struct algorithm *algorithm)
{
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!algorithm)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "the algorithm is NULL");
    if (id < 0 || !matmul_takes_types(compute_type, scale, a, b, c, d))
        return stand_in_refuse(BLAS_NOT_SUPPORTED, __func__, "no such algorithm for these types");
    *algorithm = the_algorithm;
    algorithm->id = id;
    return BLAS_SUCCESS;
}

/* By the number of a cublasLtMatmulAlgoCapAttributes_t. A value of 0 means that it is not offered.
 */
static const struct capability {
    bool exists;
    uint8_t size; /* 0 for a list, which is empty */
    uint64_t value;
} capabilities[] = {
    [0] = {true, 4, 0},   /* splitting k */
    [1] = {true, 4, 0},   /* its reduction schemes */
    [2] = {true, 4, 0},   /* swizzling */
    [3] = {true, 4, 1},   /* strided batches */
    [4] = {true, 4, 1},   /* a D that is not C */
    [5] = {true, 4, 0},   /* fill modes */
    [6] = {true, 0, 0},   /* tiles */
    [7] = {true, 4, 0},   /* the largest custom option */
    [10] = {true, 4, 0},  /* tiled orders */
    [11] = {true, 4, 31}, /* pointer modes */
    [12] = {true, 4, 2 * EPILOGUE_BGRADB - 1},
    [13] = {true, 0, 0}, /* stages */
    [14] = {true, 4, 0}, /* negative leading dimensions */
    [15] = {true, 8, 1}, /* fused multiply-adds, and no tensor cores */
    [16] = {true, 4, 1}, /* the alignment of A, B, C and D beyond that of their elements */
    [17] = {true, 4, 1},
    [18] = {true, 4, 1},
    [19] = {true, 4, 1},
    [21] = {true, 4, 1}, /* arrays of pointers */
    [22] = {true, 4, 0}, /* emulation */
};

EXPORTED int cublasLtMatmulAlgoCapGetAttribute(const struct algorithm *algorithm, unsigned number,
                                               void *value, size_t size, size_t *written)
{
    if (number >= COUNT_OF(capabilities) || !capabilities[number].exists)
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "unknown attribute");
    const struct capability *capability = &capabilities[number];
    if (!algorithm || (size ? !value || (capability->size && size != capability->size) : !written))
        return stand_in_refuse(BLAS_INVALID_VALUE, __func__, "NULL, or a value of the wrong size");
    if (size)
        memcpy(value, &capability->value, capability->size);
    if (written)
        *written = capability->size;
    return BLAS_SUCCESS;
}

/* Our choice takes no time, so there is no cache. Its capacity is kept to be read back. */
static atomic_size_t cache_capacity = 8192;

EXPORTED int cublasLtHeuristicsCacheSetCapacity(size_t capacity)
{
    enum { LEAST = 32 };
    cache_capacity = capacity ? MAX(capacity, LEAST) : 0;
    return BLAS_SUCCESS;
}

EXPORTED int cublasLtHeuristicsCacheGetCapacity(size_t *capacity)
{
    if (!capacity)
        return BLAS_INVALID_VALUE;
    *capacity = cache_capacity;
    return BLAS_SUCCESS;
}
