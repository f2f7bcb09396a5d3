// Sums of ten million equal terms, which a running total in their own precision gets badly wrong.
// nvcc: -lcublas -lcublasLt
#include "corners.cuh"
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

cublasHandle_t h;
const int n = 10 << 20;
const auto N = CUBLAS_OP_N, T = CUBLAS_OP_T;
const auto F32 = CUDA_R_32F;
const float zero = 0, one = 1, tenth = 0.1f;
const double square = double(tenth) * tenth;

void judge(const char *label, double got, double exact, double tolerance = 1e-5) {
    printf("%s is within %g: %d\n", label, tolerance, fabs(got / exact - 1) < tolerance);
}

void vectors(const float *x) {
    float sum = 0;
    for (int step : {1, 2}) {
        CHECK(cublasSasum(h, n / step, x, step, &sum));
        judge("asum", sum, double(tenth) * n / step);
        CHECK(cublasSdot(h, n / step, x, step, x, step, &sum));
        judge("dot", sum, square * n / step);
        CHECK(cublasSnrm2(h, n / step, x, step, &sum));
        judge("nrm2", sum, sqrt(square * n / step));
    }
    const cuComplex *pairs = (const cuComplex *)x;
    cuComplex complex_sum;
    CHECK(cublasCdotc(h, n / 2, pairs, 1, pairs, 1, &complex_sum));
    judge("dotc", complex_sum.x, square * n);
    CHECK(cublasCdotu(h, n / 2, pairs, 1, pairs, 1, &complex_sum));
    judge("dotu", complex_sum.y, square * n);
    CHECK(cublasScasum(h, n / 2, pairs, 1, &sum));
    judge("complex asum", sum, double(tenth) * n);
    CHECK(cublasDotEx(h, n, x, F32, 1, x, F32, 1, &sum, F32, F32));
    judge("DotEx", sum, square * n);
}

void doubles() {
    double *x = to_device(std::vector<double>(n, 0.1)), sum = 0;
    CHECK(cublasDasum(h, n, x, 1, &sum));
    judge("asum of doubles", sum, 0.1 * n, 1e-13);
    CHECK(cublasDdot(h, n, x, 1, x, 1, &sum));
    judge("dot of doubles", sum, 0.01 * n, 1e-13);
    CHECK(cublasDnrm2(h, n, x, 1, &sum));
    judge("nrm2 of doubles", sum, sqrt(0.01 * n), 1e-13);
    CHECK(cudaFree(x));
}

template <class Half> void halves(cudaDataType type) {
    const Half term = 0.07f;
    const double exact = double(float(term)) * float(term) * n;
    Half *x = to_device(std::vector<Half>(n, term)), sum;
    CHECK(cublasDotEx(h, n, x, type, 1, x, type, 1, &sum, type, F32));
    judge("DotEx of 16 bits", float(sum), exact, 0.004);
    CHECK(cublasNrm2Ex(h, n, x, type, 1, &sum, type, F32));
    judge("Nrm2Ex of 16 bits", float(sum), sqrt(exact), 0.004);
    float *out = device_zeros<float>(1);
    CHECK(cublasGemmEx(h, T, N, 1, 1, n, &one, x, type, n, x, type, n, &zero, out, F32, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    judge("GemmEx of 16 bits", to_host(out, 1)[0], exact, 0.004);

    // Each product is above 65504, and so is the sum of the first two.
    Half *large = to_device<Half>({512.f, 512.f, 512.f, 512.f, 2.f}), *signs = to_device<Half>({512.f, 512.f, -512.f, -512.f, 2.f});
    CHECK(cublasDotEx(h, 5, large, type, 1, signs, type, 1, &sum, type, F32));
    printf("DotEx of large terms: %g\n", float(sum));
    CHECK(cudaFree(x));
}

void matrices(const float *x) {
    float *out = device_zeros<float>(4);
    CHECK(cublasSgemv(h, T, n, 1, &one, x, n, x, 1, &zero, out, 1));
    judge("gemv down a column", to_host(out, 1)[0], square * n);
    CHECK(cublasSgemv(h, N, 2, n / 2, &one, x, 2, x, 1, &zero, out, 1));
    judge("gemv along rows", to_host(out, 2)[1], square * n / 2, 1e-4);
    CHECK(cublasSgemm(h, T, N, 1, 1, n, &one, x, n, x, n, &zero, out, 1));
    judge("gemm", to_host(out, 1)[0], square * n);
}

// Whole numbers add exactly in any order, so these show that each term is taken once.
void pieces() {
    const int m = 3, k = 5001;
    const float alpha = 2, beta = -3;
    const cuComplex complex_alpha = {2, 1}, complex_beta = {-3, 1};
    float *a = floats(small_values<float>(8 * k, 1)), *b = floats(small_values<float>(8 * k, 2));
    cuComplex *complex_a = as_complex(a), *complex_b = as_complex(b);
    const Floats before = small_values<float>(2 * m * m, 3);
    for (auto op : {N, T}) {
        auto other = op == N ? T : N, adjoint = op == N ? N : CUBLAS_OP_C;
        auto fill = op == N ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
        int step = op == N ? m + 1 : k, rows = op == N ? m : k, columns = m + k - rows;
        RESULT("gemv", before, cublasSgemv(h, op, rows, columns, &alpha, a, step, b, -2, &beta, out, -3));
        RESULT("complex gemv", before, cublasCgemv(h, adjoint, rows, columns, &complex_alpha, complex_a, step, complex_b, 2, &complex_beta, as_complex(out), 2));
        RESULT("gemm", before, cublasSgemm(h, op, other, m, m, k, &alpha, a, step, b, step, &beta, out, m + 1));
        RESULT("syrk", before, cublasSsyrk(h, fill, op, m, k, &alpha, a, step, &beta, out, m));
        RESULT("syr2k", before, cublasSsyr2k(h, fill, op, m, k, &alpha, a, step, b, step, &beta, out, m));
        RESULT("syrkx", before, cublasSsyrkx(h, fill, op, m, k, &alpha, a, step, a, step, &beta, out, m));
        RESULT("herk", before, cublasCherk(h, fill, adjoint, m, k, &alpha, complex_a, step, &beta, as_complex(out), m));
    }
}

void through_lt(const float *x) {
    cublasLtMatmulDesc_t desc;
    cublasLtMatrixLayout_t row, column, single;
    float *out = device_zeros<float>(1);
    const size_t workspace_size = 32 << 20;
    CHECK(cublasLtMatmulDescCreate(&desc, CUBLAS_COMPUTE_32F, F32));
    CHECK(cublasLtMatrixLayoutCreate(&row, F32, 1, n, 1));
    CHECK(cublasLtMatrixLayoutCreate(&column, F32, n, 1, n));
    CHECK(cublasLtMatrixLayoutCreate(&single, F32, 1, 1, 1));
    CHECK(cublasLtMatmul((cublasLtHandle_t)h, desc, &one, x, row, x, column, &zero, out, single, out, single, nullptr,
                         device_zeros<char>(workspace_size), workspace_size, 0));
    judge("cublasLtMatmul", to_host(out, 1)[0], square * n);
}

int main() {
    CHECK(cublasCreate(&h));
    float *x = floats(Floats(n, tenth));
    vectors(x), doubles(), halves<__half>(CUDA_R_16F), halves<__nv_bfloat16>(CUDA_R_16BF);
    matrices(x), pieces(), through_lt(x);
}
