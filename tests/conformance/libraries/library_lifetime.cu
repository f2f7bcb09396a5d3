// Bad pointers, and a handle or the process that ends while work is in flight. Each trial has a
// process of its own, since it may leave a sticky error.
// nvcc: -lcublas -lcublasLt -lcufft -lcurand
#include "corners.cuh"
#include <atomic>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <sys/wait.h>

const auto N = CUBLAS_OP_N;
const float zero = 0, one = 1;
float *const bad = (float *)0x1000;
float *good;
cublasHandle_t blas;
cufftHandle plan;
curandGenerator_t generator;

template <class Trial> void in_child(const char *label, Trial trial) {
    printf("%s: ", label);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        good = device_zeros<float>(64);
        CHECK(cublasCreate(&blas));
        trial();
        exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    printf("ends with %d\n", status);
}

std::atomic<bool> napped;

// Keeps the default stream busy for a while.
void nap() {
    napped = false;
    CHECK(cudaLaunchHostFunc(0, [](void *) { usleep(100000), napped = true; }, nullptr));
}

// Whether the call itself fails depends on when the device meets the pointer, so only its effect counts.
#define FAULT(label, ...) in_child(label, [] { __VA_ARGS__, print_errors(); })

void print_errors() {
    int first = cudaDeviceSynchronize(), later = cudaMemset(good, 0, 4);
    printf("error %d, then %d, ", first, later);
}

float **list_of(float *first, float *second) { return to_device<float *>({first, second}); }

void multiply_lists(float **a, float **c) { cublasSgemmBatched(blas, N, N, 4, 4, 4, &one, a, 4, list_of(good, good), 4, &one, c, 4, 2); }

void multiply_with_bias(float *a, float *bias) {
    cublasLtMatmulDesc_t desc;
    cublasLtMatrixLayout_t layout;
    const auto epilogue = CUBLASLT_EPILOGUE_BIAS;
    CHECK(cublasLtMatmulDescCreate(&desc, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CHECK(cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    CHECK(cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
    CHECK(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 4, 4, 4));
    cublasLtMatmul((cublasLtHandle_t)blas, desc, &one, a, layout, good, layout, &zero, good + 32, layout, good + 32, layout, nullptr, nullptr, 0, 0);
}

void scale_in_graph(float *x) {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cublasSetStream(blas, stream));
    cudaGraphLaunch(captured(stream, [&] { CHECK(cublasSscal(blas, 4, &zero, x, 1)); }), stream);
}

void bad_pointers() {
    FAULT("good lists", multiply_lists(list_of(good, good), list_of(good + 16, good + 32)));
    FAULT("a bad factor in a list", multiply_lists(list_of(good, bad), list_of(good + 16, good + 32)));
    FAULT("a null result in a list", multiply_lists(list_of(good, good), list_of(good + 16, nullptr)));
    FAULT("a bad list", multiply_lists((float **)bad, list_of(good + 16, good + 32)));
    FAULT("a bad matrix to factor", cublasSgetrfBatched(blas, 4, list_of(good, bad), 4, nullptr, device_zeros<int>(2), 2));
    FAULT("bad pivots", cublasSgetrfBatched(blas, 4, list_of(good, good + 16), 4, (int *)bad, device_zeros<int>(2), 2));
    FAULT("a bad vector", cublasSaxpy(blas, 4, &one, bad, 1, good, 1));
    FAULT("a misaligned vector", cublasSaxpy(blas, 4, &one, (float *)((char *)good + 1), 1, good + 16, 1));
    FAULT("a bad scalar", cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE), cublasSscal(blas, 4, bad, good, 1));
    FAULT("a bad vector to sum", float sum; printf("status %d, ", cublasSasum(blas, 4, bad, 1, &sum)));
    FAULT("a bad vector in a graph", scale_in_graph(bad));
    FAULT("a bad factor in cuBLASLt", multiply_with_bias(bad, good));
    FAULT("a bad bias in cuBLASLt", multiply_with_bias(good, bad));
    FAULT("a bad output in cuFFT", cufftPlan1d(&plan, 4, CUFFT_C2C, 1), cufftExecC2C(plan, as_complex(good), as_complex(bad), CUFFT_FORWARD));
    FAULT("a bad output in cuRAND", curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT), curandGenerateUniform(generator, bad, 4));
}

#define WAITS(...) (nap(), CHECK(__VA_ARGS__), printf("waited %d, ", napped.load()))

void destruction() {
    in_child("cublasDestroy", [] { WAITS(cublasDestroy(blas)); });
    in_child("cublasLtDestroy", [] {
        cublasLtHandle_t handle;
        CHECK(cublasLtCreate(&handle));
        WAITS(cublasLtDestroy(handle));
    });
    in_child("cufftDestroy", [] {
        CHECK(cufftPlan1d(&plan, 10007, CUFFT_C2C, 1));
        WAITS(cufftDestroy(plan));
    });
    in_child("curandDestroyGenerator", [] {
        CHECK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
        CHECK(curandGenerateUniform(generator, good, 4));
        WAITS(curandDestroyGenerator(generator));
    });
}

const int size = 700;

// Queues products that are large enough to need every processor. Each adds `size` to the result.
float *start_products(int count) {
    float *ones = floats(Floats(size * size, 1)), *result = device_zeros<float>(size * size);
    for (int i = 0; i < count; i++)
        CHECK(cublasSgemm(blas, N, N, size, size, size, &one, ones, size, ones, size, &one, result, size));
    usleep(10000);
    return result;
}

void work_in_flight() {
    for (int i = 0; i < 3; i++) in_child("exit", [] { start_products(30); });
    in_child("fork", [] {
        float *result = start_products(20);
        for (int i = 0; i < 5; i++, usleep(3000)) {
            pid_t child = fork();
            if (child == 0) _exit(0);
            waitpid(child, nullptr, 0);
        }
        printf("result %g, ", to_host(result, size * size).back());
    });
}

int main() { bad_pointers(), destruction(), work_in_flight(); }
