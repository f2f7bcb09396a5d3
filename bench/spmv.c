/* Times cusparseSpMV against an OpenMP loop over the same CSR arrays, in alternation, and prints
 * the medians. docs/cusparse.md gives the commands. */
#define DISABLE_CUSPARSE_DEPRECATED
#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 41, ENTRIES = 6000000 };

/* Each row has `length` entries, which lie within `spread` columns after the diagonal. */
static const struct shape {
    const char *name;
    int length, spread;
} shapes[] = {{"tridiagonal", 3, 3},
              {"stencil", 5, 2000},
              {"band", 50, 500},
              {"scattered", 20, ENTRIES / 20},
              {"long rows", 2000, 2500}};

struct problem {
    int rows, *offsets, *columns;
    float *values, *x, *y, *expected;
};

static void *shared_array(size_t count)
{
    void *array = NULL;
    if (cudaMallocManaged(&array, count * sizeof(float), cudaMemAttachGlobal))
        exit(1);
    return array;
}

static void fill(struct problem *p, const struct shape *shape)
{
    unsigned state = 1, gap = shape->spread / shape->length;
    p->rows = ENTRIES / shape->length;
    for (int i = 0; i < p->rows; i++) {
        p->offsets[i + 1] = (i + 1) * shape->length;
        p->x[i] = (float)(i % 7 - 3);
        for (int j = 0, k = i * shape->length; j < shape->length; j++, k++) {
            state = state * 1664525 + 1013904223;
            p->columns[k] = (int)((i + j * gap + (state >> 8) % gap) % p->rows);
            p->values[k] = (float)(state >> 29);
        }
    }
    p->offsets[0] = 0;
}

static void loop(const struct problem *p)
{
#pragma omp parallel for
    for (int i = 0; i < p->rows; i++) {
        float sum = 0;
        for (int k = p->offsets[i]; k < p->offsets[i + 1]; k++)
            sum += p->values[k] * p->x[p->columns[k]];
        p->expected[i] = sum;
    }
}

static int by_size(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

static double median_ms(double *times)
{
    qsort(times, ROUNDS, sizeof *times, by_size);
    return 1e3 * times[ROUNDS / 2];
}

static int compare(cusparseHandle_t handle, const struct problem *p, const char *name)
{
    cusparseSpMatDescr_t a = NULL;
    cusparseDnVecDescr_t x = NULL, y = NULL;
    float one = 1, zero = 0;
    int failed = cusparseCreateCsr(&a, p->rows, p->rows, ENTRIES, p->offsets, p->columns, p->values,
                                   CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                   CUDA_R_32F) ||
                 cusparseCreateDnVec(&x, p->rows, p->x, CUDA_R_32F) ||
                 cusparseCreateDnVec(&y, p->rows, p->y, CUDA_R_32F);
    double direct[ROUNDS], through[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = omp_get_wtime();
        loop(p);
        double middle = omp_get_wtime();
        failed |= cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, x, &zero, y,
                               CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, NULL) ||
                  cudaDeviceSynchronize();
        through[round] = omp_get_wtime() - middle;
        direct[round] = middle - start;
    }
    for (int i = 0; i < p->rows; i++)
        failed |= p->y[i] != p->expected[i];
    double theirs = median_ms(direct), ours = median_ms(through);
    printf("%-11s OpenMP %.2f ms, cusparseSpMV %.2f ms, ratio %.2f%s\n", name, theirs, ours,
           ours / theirs, failed ? ": WRONG" : "");
    return failed || cusparseDestroySpMat(a) || cusparseDestroyDnVec(x) || cusparseDestroyDnVec(y);
}

int main(void)
{
    cusparseHandle_t handle = NULL;
    struct problem p = {0,
                        shared_array(ENTRIES + 1),
                        shared_array(ENTRIES),
                        shared_array(ENTRIES),
                        shared_array(ENTRIES),
                        shared_array(ENTRIES),
                        shared_array(ENTRIES)};
    int failed = cusparseCreate(&handle) != CUSPARSE_STATUS_SUCCESS;
    for (size_t k = 0; !failed && k < sizeof shapes / sizeof *shapes; k++) {
        fill(&p, &shapes[k]);
        failed = compare(handle, &p, shapes[k].name);
    }
    return failed;
}
