/* Times cuSOLVER's LU and SVD against LAPACK in OpenBLAS called directly, in alternation, and
 * prints the medians. docs/cusolver.md gives the commands. */
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LU_SIZE = 2048, SVD_SIZE = 512, ROUNDS = 11, WORK_LENGTH = 8 * SVD_SIZE * SVD_SIZE };

void sgetrf_(const int *m, const int *n, float *a, const int *lda, int *pivots, int *info);
void sgesdd_(const char *job, const int *m, const int *n, float *a, const int *lda, float *s,
             float *u, const int *ldu, float *vt, const int *ldvt, float *work, const int *length,
             int *integer_work, int *info);

/* One set for the host, and one for the device. */
struct operands {
    float a[LU_SIZE * LU_SIZE], u[SVD_SIZE * SVD_SIZE], vt[SVD_SIZE * SVD_SIZE], s[SVD_SIZE];
    float work[WORK_LENGTH];
    int integers[LU_SIZE + 8 * SVD_SIZE], info;
};

/* Without a handle, these call LAPACK. */
static int lu(cusolverDnHandle_t handle, struct operands *on)
{
    const int n = LU_SIZE;
    if (handle)
        return cusolverDnSgetrf(handle, n, n, on->a, n, on->work, on->integers, &on->info);
    sgetrf_(&n, &n, on->a, &n, on->integers, &on->info);
    return on->info;
}

static int svd(cusolverDnHandle_t handle, struct operands *on)
{
    const int n = SVD_SIZE, length = WORK_LENGTH;
    if (handle)
        return cusolverDnSgesvd(handle, 'A', 'A', n, n, on->a, n, on->s, on->u, n, on->vt, n,
                                on->work, length, NULL, &on->info);
    sgesdd_("A", &n, &n, on->a, &n, on->s, on->u, &n, on->vt, &n, on->work, &length, on->integers,
            &on->info);
    return on->info;
}

typedef int routine(cusolverDnHandle_t handle, struct operands *on);

/* Milliseconds for one call on a fresh copy of the matrix. */
static double time_call(routine *call, cusolverDnHandle_t handle, struct operands *on,
                        const float *matrix)
{
    struct timespec start, end;
    cudaMemcpy(on->a, matrix, sizeof on->a, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (call(handle, on) || cudaDeviceSynchronize())
        exit(1);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) / 1e6;
}

static void insert_sorted(double *values, int count, double value)
{
    for (; count > 0 && values[count - 1] > value; count--)
        values[count] = values[count - 1];
    values[count] = value;
}

int main(void)
{
    static struct operands host, fetched;
    static float matrix[LU_SIZE * LU_SIZE];
    struct operands *device = NULL;
    cusolverDnHandle_t handle = NULL;
    if (cudaMalloc((void **)&device, sizeof *device) || cusolverDnCreate(&handle))
        return 1;
    for (size_t i = 0; i < sizeof matrix / sizeof *matrix; i++)
        matrix[i] = (float)drand48() - 0.5F;
    for (int is_svd = 0; is_svd < 2; is_svd++) {
        double direct[ROUNDS], through[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            insert_sorted(direct, round, time_call(is_svd ? svd : lu, NULL, &host, matrix));
            insert_sorted(through, round, time_call(is_svd ? svd : lu, handle, device, matrix));
        }
        cudaMemcpy(&fetched, device, sizeof fetched, cudaMemcpyDeviceToHost);
        if (is_svd ? !(fabsf(fetched.s[SVD_SIZE / 2] / host.s[SVD_SIZE / 2] - 1) < 1e-4F)
                   : memcmp(fetched.integers, host.integers, LU_SIZE * sizeof(int)) != 0) {
            puts("the results differ");
            return 1;
        }
        printf("%s: OpenBLAS %.1f ms, cuSOLVER %.1f ms, ratio %.3f\n", is_svd ? "SVD" : "LU",
               direct[ROUNDS / 2], through[ROUNDS / 2], through[ROUNDS / 2] / direct[ROUNDS / 2]);
    }
    return 0;
}
