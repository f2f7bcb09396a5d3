/* Times cublasSgemm against OpenBLAS called directly, in alternation, and prints the medians.
 * docs/cublas.md gives the commands. */
#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 2048, ROUNDS = 21 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    size_t count = (size_t)N * N, size = count * sizeof(float);
    float *host = malloc(4 * size), *device = NULL, one = 1, zero = 0;
    cublasHandle_t handle = NULL;
    if (!host || cudaMalloc((void **)&device, 3 * size) || cublasCreate(&handle))
        return 1;
    for (size_t i = 0; i < 2 * count; i++)
        host[i] = (float)(i * i % 7) - 3;
    cudaMemcpy(device, host, 2 * size, cudaMemcpyHostToDevice);
    double direct[ROUNDS], through[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, host, N, host + count, N,
                    0, host + 2 * count, N);
        direct[round] = now() - start;
        start = now();
        if (cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, device, N, device + count,
                        N, &zero, device + 2 * count, N) ||
            cudaDeviceSynchronize())
            return 1;
        through[round] = now() - start;
    }
    cudaMemcpy(host + 3 * count, device + 2 * count, size, cudaMemcpyDeviceToHost);
    if (memcmp(host + 2 * count, host + 3 * count, size) != 0) {
        puts("the products differ");
        return 1;
    }
    qsort(direct, ROUNDS, sizeof(double), ascending);
    qsort(through, ROUNDS, sizeof(double), ascending);
    printf("OpenBLAS (%s) %.1f ms, cublasSgemm %.1f ms, ratio %.3f\n", openblas_get_corename(),
           direct[ROUNDS / 2], through[ROUNDS / 2], through[ROUNDS / 2] / direct[ROUNDS / 2]);
    return 0;
}
