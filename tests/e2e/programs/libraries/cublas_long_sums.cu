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

// The longest sum of each takes a whole row or column. A card sums only symv's in tiles.
void structured_sums(const float *x) {
    const int order = 3200;
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    const auto non_unit = CUBLAS_DIAG_NON_UNIT;
    float *out = device_zeros<float>(order);
    auto last = [&] { return to_host(out, order)[order - 1]; };
    auto refill = [&] { CHECK(cudaMemcpy(out, x, order * sizeof *x, cudaMemcpyDefault)); };
    CHECK(cublasSgbmv(h, T, n, 1, n - 1, 0, &one, x, n, x, 1, &zero, out, 1));
    judge("gbmv down a column", to_host(out, 1)[0], square * n, 0.052);
    CHECK(cublasSgbmv(h, N, order, order, order - 1, 0, &one, x, order, x, 1, &zero, out, 1));
    judge("gbmv along a row", last(), square * order, 2e-5);
    CHECK(cublasSsymv(h, lower, order, &one, x, order, x, 1, &zero, out, 1));
    judge("symv", last(), square * order, 2e-6);
    CHECK(cublasSspmv(h, lower, order, &one, x, x, 1, &zero, out, 1));
    judge("spmv", last(), square * order, 2e-5);
    CHECK(cublasSsbmv(h, lower, order, order - 1, &one, x, order, x, 1, &zero, out, 1));
    judge("sbmv", last(), square * order, 2e-5);
    refill();
    CHECK(cublasStrmv(h, lower, N, non_unit, order, x, order, out, 1));
    judge("trmv", last(), square * order, 2e-5);
    refill();
    CHECK(cublasStpmv(h, lower, N, non_unit, order, x, out, 1));
    judge("tpmv", last(), square * order, 2e-5);
    refill();
    CHECK(cublasStbmv(h, lower, N, non_unit, order, order - 1, x, order, out, 1));
    judge("tbmv", last(), square * order, 2e-5);
}

// As in `pieces`, for each layout of a matrix that has long columns.
void structured_pieces() {
    const int order = 1100, band = 1050;
    const cuComplex alpha = {2, 1}, beta = {-3, 1};
    cuComplex *a = as_complex(floats(small_values<float>(2 * (order + 9) * order, 1)));
    cuComplex *x = as_complex(floats(small_values<float>(4 * order, 2)));
    auto show = [](const char *label, auto call) {
        float *out = floats(small_values<float>(4 * order, 3));
        int status = call(as_complex(out));
        long long sum = 0, weight = 0;
        for (float value : to_host(out, 4 * order)) sum += (long long)value * ++weight;
        printf("%s (%d): %lld\n", label, status, sum);
    };
    for (auto fill : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
        show("symv", [&](auto y) { return cublasCsymv(h, fill, order, &alpha, a, order + 9, x, -2, &beta, y, 2); });
        show("hemv", [&](auto y) { return cublasChemv(h, fill, order, &alpha, a, order + 9, x, 2, &beta, y, -2); });
        show("hbmv", [&](auto y) { return cublasChbmv(h, fill, order, band, &alpha, a, order, x, 1, &beta, y, 1); });
        show("hpmv", [&](auto y) { return cublasChpmv(h, fill, order, &alpha, a, x, 1, &beta, y, 1); });
        for (auto op : {N, T, CUBLAS_OP_C}) {
            auto diagonal = op == T ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
            int rows = fill == CUBLAS_FILL_MODE_LOWER ? order : 30;
            show("gbmv", [&](auto y) { return cublasCgbmv(h, op, rows, order + 30 - rows, rows - 20, order - rows + 9, &alpha, a, order, x, -1, &beta, y, 2); });
            show("trmv", [&](auto y) { return cublasCtrmv(h, fill, op, diagonal, order, a, order + 9, y, -2); });
            show("tbmv", [&](auto y) { return cublasCtbmv(h, fill, op, diagonal, order, band, a, order, y, 1); });
            show("tpmv", [&](auto y) { return cublasCtpmv(h, fill, op, diagonal, order, a, y, 2); });
        }
    }
}

// Searches through several blocks, with ties and NaNs.
void searches() {
    Floats values(5000, 2);
    values[0] = values[2100] = NAN, values[2500] = values[2503] = values[4100] = -7, values[4999] = 0.5;
    const float *x = floats(values);
    const double *wide = to_device(std::vector<double>(values.begin(), values.end()));
    int found[4];
    CHECK(cublasIsamax(h, 5000, x, 1, found) | cublasIsamin(h, 5000, x, 1, found + 1));
    CHECK(cublasIdamax(h, 5000, wide, 1, found + 2) | cublasIdamin(h, 4999, wide, 1, found + 3));
    printf("amax and amin: %d %d %d %d\n", found[0], found[1], found[2], found[3]);
}

// The library's own failure must not replace an error that the program has yet to read.
void failed_copy() {
    cudaSetDevice(-1);
    float value = 0;
    int status = cublasSetVector(1, sizeof value, &value, 1, nullptr, 1);
    printf("a failed copy (%d) leaves %s\n", status, cudaGetErrorName(cudaGetLastError()));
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
    structured_sums(x), structured_pieces(), searches(), failed_copy();
}
