// cuBLAS on NaNs, infinities, zeros, odd increments and singular matrices.
// nvcc: -lcublas
#include "corners.cuh"
#include <cublas_v2.h>
#include <cuda_fp16.h>

cublasHandle_t h;
const auto N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
const auto LOWER = CUBLAS_FILL_MODE_LOWER;
const auto LEFT = CUBLAS_SIDE_LEFT;
const auto NON_UNIT = CUBLAS_DIAG_NON_UNIT;
const auto F16 = CUDA_R_16F, F32 = CUDA_R_32F;
const auto ANY = CUBLAS_GEMM_DEFAULT;
const float zero = 0, one = 1, two = 2, not_a_number = NAN, inf = INFINITY;
const cuComplex complex_zero = {0, 0}, complex_one = {1, 0}, complex_two = {2, 0}, complex_i = {0, 1}, complex_nan = {NAN, 0};
const Floats two_values = {5, 6}, four_values = {1, 2, 3, 4}, eight_values = {1, 2, 3, 4, 5, 6, 7, 8};
const Floats two_nans(2, NAN), four_nans(4, NAN), infinite_pair = {inf, 1};
float *a, *ones, *nans; // 1 to 8, and eight of each

void searches() {
    Floats ties(1000, 1);
    ties[77] = ties[500] = ties[999] = -5, ties[33] = ties[600] = 0.5, ties[40] = NAN;
    for (const Floats &x : {Floats{1, NAN, 3, 2}, {NAN, 1, 3, 2}, {1, 3, 2, NAN}, two_nans, {1, -inf, inf}, {0, -0.f, 0}, ties}) {
        int largest = -1, least = -1;
        CHECK(cublasIsamax(h, x.size(), floats(x), 1, &largest));
        CHECK(cublasIsamin(h, x.size(), floats(x), 1, &least));
        printf("amax and amin of %g, %g, ...: %d %d\n", x[0], x[1], largest, least);
    }
    int place = -1;
    CHECK(cublasIcamax(h, 3, as_complex(floats({3, 3, 5, 0, 0, 1})), 1, &place));
    printf("complex amax: %d\n", place);
}

void reductions() {
    for (const Floats &x : {Floats{3e30, 4e30}, {3e-30, 4e-30}, {inf, 1}, {inf, inf}, {inf, NAN}}) {
        float norm = -1;
        CHECK(cublasSnrm2(h, 2, floats(x), 1, &norm));
        printf("nrm2 of %g, %g: %.4g\n", x[0], x[1], norm);
    }
    for (double scale : {1e200, 1e-200}) {
        double norm = -1;
        CHECK(cublasDnrm2(h, 2, to_device<double>({3 * scale, 4 * scale}), 1, &norm));
        printf("nrm2 of doubles: %.5g\n", norm);
    }
    for (int step : {-1, 0}) {
        Floats results(3, -1);
        CHECK(cublasSnrm2(h, 4, a, step, &results[0]));
        CHECK(cublasSasum(h, 4, a, step, &results[1]));
        CHECK(cublasSdot(h, 4, a, step, a + 4, 1, &results[2]));
        print_values("nrm2, asum and dot with increment " + std::to_string(step), results);
    }
}

void vector_updates() {
    RESULT("axpy, alpha 0, NaN in x", two_values, cublasSaxpy(h, 2, &zero, nans, 1, out, 1));
    RESULT("axpy, increment 0", two_values, cublasSaxpy(h, 2, &two, a, 0, out, 1));
    RESULT("axpy, increment -1", two_values, cublasSaxpy(h, 2, &two, a, -1, out, 1));
    RESULT("copy, increment 0", two_values, cublasScopy(h, 2, a, 0, out, 1));
    RESULT("scal, increment -1", two_values, cublasSscal(h, 2, &two, out, -1));
    RESULT("scal by 0", infinite_pair, cublasSscal(h, 2, &zero, out, 1));
    RESULT("complex scal by a real 2", infinite_pair, cublasCsscal(h, 1, &two, as_complex(out), 1));
    RESULT("complex scal by 0", infinite_pair, cublasCscal(h, 1, &complex_zero, as_complex(out), 1));
    RESULT("complex scal by 2", infinite_pair, cublasCscal(h, 1, &complex_two, as_complex(out), 1));
    RESULT("complex scal by i", (Floats{NAN, 1}), cublasCscal(h, 1, &complex_i, as_complex(out), 1));
    for (Floats v : {Floats{2, 3, 4, 1}, {2, 3, 1, 4}, {-1, 3, 1, 4}, {2, 3, 1, 0}, {0, 3, 1, 4}, {2, 3, 0, 4}}) {
        v.resize(9, 9);
        CHECK(cublasSrotmg(h, &v[0], &v[1], &v[2], &v[3], &v[4]));
        print_values("rotmg", v);
    }
}

void scaling_by_nan() {
    const float *nan = &not_a_number;
    RESULT("scal by NaN", two_values, cublasSscal(h, 2, nan, out, 1));
    RESULT("ScalEx by NaN", two_values, cublasScalEx(h, 2, nan, F32, out, F32, 1, F32));
    RESULT("complex scal by NaN", two_values, cublasCscal(h, 1, &complex_nan, as_complex(out), 1));
    RESULT("axpy by NaN", two_values, cublasSaxpy(h, 2, nan, a, 1, out, 1));
    RESULT("ger by NaN", four_values, cublasSger(h, 2, 2, nan, a, 1, a, 1, out, 2));
    RESULT("syr by NaN", four_values, cublasSsyr(h, LOWER, 2, nan, a, 1, out, 2));
    RESULT("trsm by NaN", four_values, cublasStrsm(h, LEFT, LOWER, N, NON_UNIT, 2, 2, nan, a, 2, out, 2));
    RESULT("trmm by NaN", four_values, cublasStrmm(h, LEFT, LOWER, N, NON_UNIT, 2, 2, nan, a, 2, a, 2, out, 2));
    for (bool first : {true, false}) {
        const float *alpha = first ? nan : &one, *beta = first ? &one : nan;
        printf("%s is NaN\n", first ? "alpha" : "beta");
        RESULT("  gemv", two_values, cublasSgemv(h, N, 2, 2, alpha, a, 2, a, 1, beta, out, 1));
        RESULT("  gbmv", two_values, cublasSgbmv(h, N, 2, 2, 1, 0, alpha, a, 2, a, 1, beta, out, 1));
        RESULT("  symv", two_values, cublasSsymv(h, LOWER, 2, alpha, a, 2, a, 1, beta, out, 1));
        RESULT("  spmv", two_values, cublasSspmv(h, LOWER, 2, alpha, a, a, 1, beta, out, 1));
        RESULT("  gemm", four_values, cublasSgemm(h, N, N, 2, 2, 2, alpha, a, 2, a, 2, beta, out, 2));
        RESULT("  symm", four_values, cublasSsymm(h, LEFT, LOWER, 2, 2, alpha, a, 2, a, 2, beta, out, 2));
        RESULT("  syrk", four_values, cublasSsyrk(h, LOWER, N, 2, 2, alpha, a, 2, beta, out, 2));
        RESULT("  syr2k", four_values, cublasSsyr2k(h, LOWER, N, 2, 2, alpha, a, 2, a, 2, beta, out, 2));
        RESULT("  geam", four_values, cublasSgeam(h, N, N, 2, 2, alpha, a, 2, beta, a, 2, out, 2));
    }
}

void matrices_and_vectors() {
    float *with_nan = floats({NAN, 2, 3, 4}), *zero_and_nan = floats({0, NAN});
    RESULT("gemv, beta 0, NaN in y", two_nans, cublasSgemv(h, N, 2, 2, &one, a, 2, ones, 1, &zero, out, 1));
    RESULT("gemv, alpha 0, NaN in A", two_values, cublasSgemv(h, N, 2, 2, &zero, with_nan, 2, ones, 1, &two, out, 1));
    RESULT("gemv, 0 in x, NaN in A", two_values, cublasSgemv(h, N, 2, 2, &one, with_nan, 2, floats({0, 1}), 1, &zero, out, 1));
    RESULT("gemv, n 0", two_values, cublasSgemv(h, N, 2, 0, &one, a, 2, a, 1, &two, out, 1));
    RESULT("gemv, increment 0", two_values, cublasSgemv(h, N, 2, 2, &one, a, 2, a, 0, &zero, out, 1));
    RESULT("gemv, increments -1", two_values, cublasSgemv(h, N, 2, 2, &one, a, 2, a, -1, &one, out, -1));
    RESULT("gemv, conjugated", two_values,
           cublasCgemv(h, CUBLAS_OP_CONJG, 1, 1, &complex_one, as_complex(a), 1, as_complex(floats({1, 0})), 1, &complex_zero, as_complex(out), 1));
    RESULT("symv, beta 0, NaN in y", two_nans, cublasSsymv(h, LOWER, 2, &one, a, 2, ones, 1, &zero, out, 1));
    RESULT("her, alpha 0", two_values, cublasCher(h, LOWER, 1, &zero, as_complex(ones), 1, as_complex(out), 1));
    RESULT("her, imaginary diagonal", two_values, cublasCher(h, LOWER, 1, &one, as_complex(ones), 1, as_complex(out), 1));
    RESULT("ger, alpha 0, NaN in x", two_values, cublasSger(h, 1, 1, &zero, nans, 1, nans, 1, out, 1));
    RESULT("ger, increment 0", four_values, cublasSger(h, 2, 2, &one, a, 0, a, 1, out, 2));
    RESULT("syr of 0 and NaN", four_values, cublasSsyr(h, LOWER, 2, &one, zero_and_nan, 1, out, 2));
    RESULT("trsv, singular", (Floats{0, 1}), cublasStrsv(h, LOWER, N, NON_UNIT, 2, floats({0, 1, 0, 1}), 2, out, 1));
}

void products() {
    cuComplex *pairs = as_complex(a);
    RESULT("gemm, k 0, no factors", four_values, cublasSgemm(h, N, N, 2, 2, 0, &one, nullptr, 2, nullptr, 1, &two, out, 2));
    RESULT("gemm, k 0, beta 0", four_nans, cublasSgemm(h, N, N, 2, 2, 0, &one, a, 2, a, 1, &zero, out, 2));
    RESULT("gemm, alpha 0, NaN in A", four_values, cublasSgemm(h, N, N, 2, 2, 2, &zero, nans, 2, a, 2, &two, out, 2));
    RESULT("gemm, conjugated", two_values, cublasCgemm(h, CUBLAS_OP_CONJG, N, 1, 1, 1, &complex_one, pairs, 1, pairs, 1, &complex_zero, as_complex(out), 1));
    RESULT("gemm, negative stride", two_values, cublasSgemmStridedBatched(h, N, N, 1, 1, 2, &one, a + 2, 1, -2, a, 2, 0, &zero, out, 1, 1, 2));
    RESULT("symm, beta 0, NaN in C", four_nans, cublasSsymm(h, LEFT, LOWER, 2, 2, &one, a, 2, a, 2, &zero, out, 2));
    RESULT("syrk, beta 0, NaN in C", four_nans, cublasSsyrk(h, LOWER, N, 2, 2, &one, a, 2, &zero, out, 2));
    RESULT("herk, transposed", two_values, cublasCherk(h, LOWER, T, 1, 1, &one, pairs, 1, &one, as_complex(out), 1));
    RESULT("syrk, adjoint", two_values, cublasCsyrk(h, LOWER, H, 1, 1, &complex_one, pairs, 1, &complex_one, as_complex(out), 1));
    RESULT("trmm, alpha 0, NaN in B", four_values, cublasStrmm(h, LEFT, LOWER, N, NON_UNIT, 2, 2, &zero, a, 2, nans, 2, out, 2));
    RESULT("trmm in place", four_values, cublasStrmm(h, LEFT, LOWER, N, NON_UNIT, 2, 2, &one, a, 2, out, 2, out, 2));
    RESULT("geam, no operands", four_nans, cublasSgeam(h, N, N, 2, 2, &zero, nullptr, 2, &zero, nullptr, 2, out, 2));
    RESULT("geam, beta 0, B on the host", four_values, cublasSgeam(h, T, N, 2, 2, &one, a, 2, &zero, &one, 2, out, 2));
    RESULT("dgmm, increment 0", four_values, cublasSdgmm(h, LEFT, 2, 2, a, 2, a + 1, 0, out, 2));
    RESULT("GemmEx, a data type as its compute type", two_values,
           cublasGemmEx(h, N, N, 1, 1, 2, &one, a, F32, 1, a, F32, 2, &zero, out, F32, 1, cublasComputeType_t(F32), ANY));
    CHECK(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
    float *scalars = floats({0, 1, 2});
    RESULT("gemm, alpha 0 on the device", two_values, cublasSgemm(h, N, N, 1, 1, 2, scalars, nans, 1, a, 2, scalars + 2, out, 1));
    RESULT("nrm2, n 0, on the device", two_values, cublasSnrm2(h, 0, a, 1, out));
    CHECK(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST));
}

void narrow_products() {
    __half *sixteens = to_device(std::vector<__half>(4096, 16.f)), *halves = device_zeros<__half>(64);
    const __half small = 1.f / 1024, none = 0.f;
    const float small_float = 1.f / 1024;
    CHECK(cublasHgemm(h, T, N, 8, 8, 512, &small, sixteens, 512, sixteens, 512, &none, halves, 8));
    print_values("a sum above 65504, kept in half precision", as_doubles(halves, 1));
    CHECK(cublasGemmEx(h, T, N, 8, 8, 512, &small_float, sixteens, F16, 512, sixteens, F16, 512, &zero, halves, F16, 8, CUBLAS_COMPUTE_32F, ANY));
    print_values("the same in single precision", as_doubles(halves, 1));

    int8_t *threes = to_device(std::vector<int8_t>(4096, 3));
    const int alpha = 2, beta = 0;
    const struct { int size, step, offset; } shapes[] = {{16, 16, 0}, {3, 4, 0}, {5, 5, 0}, {16, 16, 1}};
    for (auto [size, step, offset] : shapes) {
        int *sums = device_zeros<int>(256);
        int status = cublasGemmEx(h, T, N, size, size, size, &alpha, threes + offset, CUDA_R_8I, step, threes, CUDA_R_8I, step,
                                  &beta, sums, CUDA_R_32I, size, CUBLAS_COMPUTE_32I, ANY);
        printf("int8, size %d, step %d, offset %d (%d): %d\n", size, step, offset, status, to_host(sums, 1)[0]);
    }
}

template <class E> E **list_of(E *member) { return to_device(std::vector<E *>{member}); }

void invert(const std::string &label, const Floats &matrix, bool pivoting) {
    float *factors = floats(matrix), *inverse = floats(four_values);
    int *pivots = pivoting ? device_zeros<int>(2) : nullptr, *infos = device_zeros<int>(2);
    CHECK(cublasSgetrfBatched(h, 2, list_of(factors), 2, pivots, infos, 1));
    CHECK(cublasSgetriBatched(h, 2, list_of(factors), 2, pivots, list_of(inverse), 2, infos + 1, 1));
    print_values("factors, " + label, to_host(factors, 4));
    print_values("  inverse", to_host(inverse, 4));
    report("  infos", infos, 2);
}

void solvers() {
    invert("a tie", {1, -1, 2, 3}, true);
    invert("singular", {1, 2, 2, 4}, true);
    invert("a column of zeros", {0, 0, 1, 2}, true);
    invert("no pivoting", {0, 1, 1, 1}, false);
    int *pivots = device_zeros<int>(2), *info = device_zeros<int>(1), verdict = 0;
    CHECK(cublasCgetrfBatched(h, 2, list_of(as_complex(floats({3, 3, 5, 0, 1, 0, 0, 1}))), 2, pivots, info, 1));
    report("complex pivots", pivots, 2);
    CHECK(cublasSgelsBatched(h, N, 3, 2, 1, list_of(floats(Floats(6))), 3, list_of(floats({1, 2, 2})), 3, &verdict, info, 1));
    report("info of gels for zeros", info, 1);
}

int main() {
    CHECK(cublasCreate(&h));
    a = floats(eight_values), ones = floats(Floats(8, 1)), nans = floats(Floats(8, NAN));
    searches(), reductions(), vector_updates(), scaling_by_nan(), matrices_and_vectors();
    products(), narrow_products(), solvers();
    STATUS(cublasSetMatrix(2, 1, 4, four_values.data(), 1, a, 1));
    STATUS(cublasSetVector(2, 4, four_values.data(), 0, a, 1));
    STATUS(cublasSetSmCountTarget(h, 100000));
}
