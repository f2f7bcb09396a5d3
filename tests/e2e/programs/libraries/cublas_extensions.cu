// Mixed precisions, factorizations, rotations, copies, graphs and bad arguments.
// nvcc: -lcublas
#include "libraries.cuh"
#include <cublasXt.h>
#include <cublas_v2.h>

cublasHandle_t h;
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
const cublasFillMode_t L = CUBLAS_FILL_MODE_LOWER;
const cublasSideMode_t LEFT = CUBLAS_SIDE_LEFT;
const cublasDiagType_t UNIT = CUBLAS_DIAG_UNIT;
const cublasGemmAlgo_t ANY = CUBLAS_GEMM_DEFAULT;
const cudaDataType F16 = CUDA_R_16F, BF16 = CUDA_R_16BF, F32 = CUDA_R_32F, F64 = CUDA_R_64F;
float zero = 0, one = 1, two = 2;

template <class E> E *fresh(size_t n, int seed) { return to_device(small_values<E>(n, seed)); }
template <class E> void show(const std::string &label, const E *device, size_t n, double step = 1. / 16) {
    report_rounded(label, as_doubles(device, n), step);
}

// The sums reach beyond the whole numbers of the 16-bit types, so the output is rounded.
template <class In, class Out, class Scale>
void product(const std::string &label, cudaDataType in, cudaDataType out, cublasComputeType_t compute, Scale alpha) {
    In *a = fresh<In>(1024, 1), *b = fresh<In>(1024, 2);
    Out *c = fresh<Out>(512, 3);
    Scale beta = -1;
    CHECK(cublasGemmEx(h, T, N, 12, 8, 32, &alpha, a, in, 32, b, in, 36, &beta, c, out, 16, compute, ANY));
    show(label, c, 512);
    CHECK(cublasGemmStridedBatchedEx(h, T, N, 8, 4, 16, &alpha, a, in, 16, 128, b, in, 16, 64, &beta, c, out, 8, 48, 3, compute, ANY));
    show(label + " strided", c, 512);
    CHECK(cublasGemmBatchedEx(h, T, N, 8, 4, 16, &alpha, to_device<void *>({a, a + 256}), in, 16, to_device<void *>({b, b}), in, 16,
                              &beta, to_device<void *>({c + 256, c}), out, 8, 2, compute, ANY));
    show(label + " batched", c, 512);
}

void mixed_precisions() {
    product<__half, __half, float>("f16", F16, F16, CUBLAS_COMPUTE_32F, 77);
    product<__half, float, float>("f16 to f32", F16, F32, CUBLAS_COMPUTE_32F, 77);
    product<__half, __half, __half>("all f16", F16, F16, CUBLAS_COMPUTE_16F, 2);
    product<__nv_bfloat16, __nv_bfloat16, float>("bf16", BF16, BF16, CUBLAS_COMPUTE_32F, 77);
    product<__nv_bfloat16, float, float>("bf16 to f32", BF16, F32, CUBLAS_COMPUTE_32F, 77);
    product<int8_t, int, int>("int8", CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, 1000003);
    product<int8_t, float, float>("int8 to f32", CUDA_R_8I, F32, CUBLAS_COMPUTE_32F, 0.5);
    product<float, float, float>("tf32", F32, F32, CUBLAS_COMPUTE_32F_FAST_TF32, 3);
    product<double, double, double>("f64", F64, F64, CUBLAS_COMPUTE_64F, 3);

    __half *x = fresh<__half>(256, 1), *y = fresh<__half>(256, 2), half_two = 2, result;
    float *f = fresh<float>(256, 3), *g = fresh<float>(256, 4), huge = 9000, tiny = 0x1p-26f;
    CHECK(cublasHgemm(h, N, T, 4, 4, 8, &half_two, x, 4, x + 64, 4, &half_two, y, 4));
    CHECK(cublasSgemmEx(h, N, N, 4, 4, 8, &two, x, F16, 4, y, F16, 8, &one, f, F32, 4));
    CHECK(cublasHSSgemvStridedBatched(h, T, 4, 3, &two, x, 4, 12, y, 1, 4, &one, f + 32, 1, 3, 2));
    CHECK(cublasAxpyEx(h, 9, &two, F32, x, F16, 2, y + 32, F16, -1, F32));
    CHECK(cublasScalEx(h, 9, &two, F32, y + 64, F16, 2, F32));
    CHECK(cublasRotEx(h, 5, y + 96, F16, 1, y + 112, F16, 1, &half_two, &half_two, F16, F32));
    show("half", y, 256), show("float", f, 256);
    CHECK(cublasDotEx(h, 40, x, F16, 1, y, F16, 1, &result, F16, F32));
    printf("dot %g", float(result));
    CHECK(cublasNrm2Ex(h, 40, x, F16, 1, &result, F16, F32));
    printf(", norm %g\n", float(result));
    CHECK(cublasGemmEx(h, N, N, 8, 8, 8, &huge, x, F16, 8, x, F16, 8, &zero, y, F16, 8, CUBLAS_COMPUTE_32F, ANY));
    CHECK(cublasGemmEx(h, N, N, 8, 8, 8, &tiny, x, F16, 8, x, F16, 8, &zero, y + 64, F16, 8, CUBLAS_COMPUTE_32F, ANY));
    show("overflow", y, 64), show("subnormals", y + 64, 64, 0x1p-24);

    cublasOperation_t ops[] = {N, T};
    int ms[] = {2, 3}, ns[] = {3, 2}, ks[] = {4, 1}, lds[] = {4, 5}, sizes[] = {2, 1};
    float alphas[] = {1, 2}, betas[] = {0, 3}, **from = to_device<float *>({g, g + 30, g + 60});
    CHECK(cublasSgemmGroupedBatched(h, ops, ops, ms, ns, ks, alphas, from, lds, from, lds, betas,
                                    to_device<float *>({f, f + 30, f + 60}), lds, 2, sizes));
    show("groups", f, 256);

    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, x, F16, 4, g, F32, 4, &one, f, F32, 4, CUBLAS_COMPUTE_32F, ANY));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, g, F32, 4, g, F32, 4, &one, y, F16, 4, CUBLAS_COMPUTE_32F, ANY));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, x, BF16, 4, x, BF16, 4, &one, y, BF16, 4, CUBLAS_COMPUTE_16F, ANY));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, g, F32, 4, g, F32, 4, &one, f, F32, 4, cublasComputeType_t(5), ANY));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, g, cudaDataType(99), 4, g, F32, 4, &one, f, F32, 4, CUBLAS_COMPUTE_32F, ANY));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, g, F32, 4, g, F32, 4, &one, f, F32, 4, CUBLAS_COMPUTE_32F, cublasGemmAlgo_t(50)));
    STATUS(cublasAxpyEx(h, 4, &two, F32, x, F16, 1, f, F32, 1, F32));
    STATUS(cublasDotEx(h, 4, g, F32, 1, g, F32, 1, alphas, F64, F64));
}

void factorizations() {
    const int n = 4;
    std::vector<double> values = small_values<double>(3 * 20, 5);
    for (int i = 0; i < 60; i++) values[i] += (i % 20 % 6 == 0) * 0.5 + i / 128.0; // no ties among pivots
    for (int i = 45; i < 50; i++) values[i] = 0;                                   // the third is singular
    auto list = [](double *first) { return to_device<double *>({first, first + 20, first + 40}); };
    int *pivots = device_zeros<int>(3 * n), *info = device_zeros<int>(3), verdict = 9;
    for (int *p : {pivots, (int *)nullptr}) {
        double *a = to_device(values), *b = fresh<double>(60, 6), *inverse = device_zeros<double>(60);
        CHECK(cublasDgetrfBatched(h, n, list(a), 5, p, info, p ? 3 : 2));
        show("LU", a, 40), report("pivots", pivots, 2 * n), report("info", info, 3);
        CHECK(cublasDgetrsBatched(h, T, n, 2, list(a), 5, p, list(b), 5, &verdict, 2));
        CHECK(cublasDgetriBatched(h, n, list(a), 5, p, list(inverse), 5, info, 2));
        show("solved", b, 60), show("inverse", inverse, 60);
    }
    double *a = to_device(values), *b = fresh<double>(60, 6), *c = device_zeros<double>(60);
    CHECK(cublasDmatinvBatched(h, n, list(a), 5, list(c), 5, info, 2));
    show("matinv", c, 40);
    CHECK(cublasDgeqrfBatched(h, 5, 3, list(a), 5, list(c), &verdict, 2));
    show("QR", a, 60), show("tau", c, 3);
    CHECK(cublasDgelsBatched(h, N, 5, 3, 1, list(to_device(values)), 5, list(b), 5, &verdict, info, 2));
    show("least squares", b, 3);
    STATUS(cublasDgetrfBatched(h, n, list(a), 3, pivots, info, 1));
    STATUS(cublasDmatinvBatched(h, 33, list(a), 33, list(c), 33, info, 1));
    STATUS(cublasDgelsBatched(h, T, 5, 3, 1, list(a), 5, list(b), 5, &verdict, info, 1));
    STATUS(cublasDgelsBatched(h, N, 3, 5, 1, list(a), 5, list(b), 5, &verdict, info, 1));
    STATUS(cublasDgetrsBatched(h, N, n, 1, list(a), 3, pivots, list(b), 5, &verdict, 1));
    printf("info %d\n", verdict);
    STATUS(cublasDgeqrfBatched(h, 5, -1, list(a), 5, list(c), &verdict, 1));
    printf("info %d\n", verdict);
}

void rotations() {
    for (auto [a, b] : {std::pair{3.f, 4.f}, {-4.f, 3.f}, {0.f, -2.f}, {0.f, 0.f}}) {
        float c, s;
        cuComplex p = {a, b}, q = {1, -2}, sine;
        CHECK(cublasSrotg(h, &a, &b, &c, &s));
        report_rounded("rotg", {a, b, c, s}, 0.001);
        CHECK(cublasCrotg(h, &p, &q, &c, &sine));
        report_rounded("complex rotg", {p.x, p.y, sine.x, sine.y, c}, 0.001);
    }
    double d1 = 2, d2 = 3, x = 4, y = 1, parameters[5] = {};
    CHECK(cublasDrotmg(h, &d1, &d2, &x, &y, parameters));
    report_rounded("rotmg", {d1, d2, x, parameters[0], parameters[2], parameters[3]}, 0.001);
}

void special_values() {
    float *nan = to_device(std::vector<float>(64, NAN)), *a = fresh<float>(64, 1), result;
    auto keeps_nan = [&](const char *label, auto call) {
        float *c = to_device(std::vector<float>(64, NAN));
        CHECK(call(c));
        printf("%s: %s\n", label, std::isnan(to_host(c, 1)[0]) ? "NaN" : "a number");
    };
    keeps_nan("scal by 0", [&](float *c) { return cublasSscal(h, 4, &zero, c, 1); });
    keeps_nan("gemv, beta 0", [&](float *c) { return cublasSgemv(h, N, 4, 4, &one, a, 4, a, 1, &zero, c, 1); });
    keeps_nan("symv, beta 0", [&](float *c) { return cublasSsymv(h, L, 4, &one, a, 4, a, 1, &zero, c, 1); });
    keeps_nan("syrk, beta 0", [&](float *c) { return cublasSsyrk(h, L, N, 4, 4, &one, a, 4, &zero, c, 4); });
    keeps_nan("gemm, both 0", [&](float *c) { return cublasSgemm(h, N, N, 4, 4, 4, &zero, nan, 4, nan, 4, &zero, c, 4); });
    keeps_nan("trsm, alpha 0", [&](float *c) { return cublasStrsm(h, LEFT, L, N, UNIT, 4, 4, &zero, a, 4, c, 4); });
    keeps_nan("geam, beta 0", [&](float *c) { return cublasSgeam(h, T, N, 4, 4, &one, a, 4, &zero, c, 4, c, 4); });
    keeps_nan("geam without B", [&](float *c) { return cublasSgeam(h, T, N, 4, 4, &one, a, 4, &zero, nullptr, 4, c, 4); });
    for (int n : {0, -1, 4})
        for (int inc : {0, -1}) {
            int index = 7;
            float sum = 7, norm = 7;
            result = 7;
            CHECK(cublasSdot(h, n, a, inc, a + 9, 1, &result) | cublasSasum(h, n, a, inc, &sum) |
                  cublasSnrm2(h, n, a, inc, &norm) | cublasIsamax(h, n, a, inc, &index));
            printf("n %d, increment %d: dot %g, sum %g, norm %.3f, index %d\n", n, inc, result, sum, norm, index);
        }
    int64_t wide = -1;
    CHECK(cublasIsamin_64(h, 60, a, 1, &wide));
    CHECK(cublasSnrm2(h, 4, to_device(std::vector<float>(4, 1e30f)), 1, &result));
    printf("index %lld, norm %.3g\n", (long long)wide, result);
}

void copies() {
    std::vector<float> host = small_values<float>(64, 1), back(64);
    float *device = device_zeros<float>(64);
    CHECK(cublasSetVector(5, 4, host.data(), 3, device, 2));
    CHECK(cublasSetMatrixAsync(3, 4, 4, host.data(), 5, device + 16, 4, 0));
    CHECK(cublasGetMatrix(4, 8, 4, device, 4, back.data(), 6));
    CHECK(cublasGetVector_64(7, 8, device, 1, back.data() + 48, 1));
    report("copies", back);
    STATUS(cublasSetVector(0, 4, host.data(), 1, device, 1));
    STATUS(cublasSetVector(-1, 4, host.data(), 1, device, 1));
    STATUS(cublasSetVector(4, 0, host.data(), 1, device, 1));
    STATUS(cublasSetVector(4, 4, host.data(), 0, device, 1));
    STATUS(cublasGetMatrix(4, 2, 4, device, 3, back.data(), 4));
}

void host_memory() {
    std::vector<float> a = small_values<float>(64, 1), c = small_values<float>(64, 2);
    float *a_there = to_device(a), *c_there = to_device(c);
    cublasXtHandle_t xt;
    int first = 0;
    CHECK(cublasXtCreate(&xt));
    CHECK(cublasXtDeviceSelect(xt, 1, &first));
    CHECK(cublasXtSgemm(xt, N, T, 5, 6, 7, &two, a.data(), 5, a.data(), 8, &one, c.data(), 6));
    CHECK(cublasSgemm(h, N, T, 5, 6, 7, &two, a_there, 5, a_there, 8, &one, c_there, 6));
    printf("Xt on host memory agrees: %d\n", c == to_host(c_there, 64));
    CHECK(cublasXtDestroy(xt));
}

// A graph keeps the values of host scalars, and reads those on the device when it runs.
void graphs() {
    cublasHandle_t own;
    cudaStream_t stream;
    float *a = fresh<float>(64, 1), *c = fresh<float>(64, 2), *scalar = device_zeros<float>(1), alpha = 2;
    CHECK(cublasCreate(&own));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cublasSetStream(own, stream));
    auto work = [&] {
        CHECK(cublasSetPointerMode(own, CUBLAS_POINTER_MODE_HOST));
        CHECK(cublasSgemm(own, N, N, 4, 4, 4, &alpha, a, 4, a, 4, &one, c, 4));
        CHECK(cublasSetPointerMode(own, CUBLAS_POINTER_MODE_DEVICE));
        CHECK(cublasSdot(own, 4, c, 1, a, 1, scalar));
        CHECK(cublasSaxpy(own, 8, scalar, a, 1, c + 32, 1));
    };
    std::vector<float> before = to_host(c, 64);
    cudaGraphExec_t graph = captured(stream, work);
    alpha = 100;
    printf("a capture computes nothing: %d\n", to_host(c, 64) == before);
    for (int i = 0; i < 3; i++) CHECK(cudaGraphLaunch(graph, stream));
    std::vector<float> launched = to_host(c, 64);
    alpha = 2, c = to_device(before);
    for (int i = 0; i < 3; i++) work();
    printf("three launches equal three calls: %d\n", launched != before && launched == to_host(c, 64));
    CHECK(cublasDestroy(own));
}

void bad_arguments() {
    float *a = fresh<float>(256, 1), *c = fresh<float>(256, 2);
    int version;
    cublasMath_t math;
    STATUS(cublasSgemm(nullptr, N, N, 4, 4, 4, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemm(h, cublasOperation_t(3), N, 4, 4, 4, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemm(h, N, cublasOperation_t(7), 4, 4, 4, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemm(h, N, N, -1, 4, 4, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemm(h, N, N, 4, 4, -1, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemm(h, N, N, 4, 4, 5, &one, a, 3, a, 5, &one, c, 4));
    STATUS(cublasSgemm(h, T, N, 4, 4, 5, &one, a, 4, a, 5, &one, c, 4));
    STATUS(cublasSgemm(h, N, N, 4, 4, 5, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemm(h, N, N, 4, 4, 4, &one, a, 4, a, 4, &one, c, 3));
    STATUS(cublasSgemm(h, N, N, 0, 4, 4, &one, nullptr, 1, nullptr, 4, &one, nullptr, 1));
    STATUS(cublasSgemm(h, N, N, 4, 4, 4, nullptr, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSgemmStridedBatched(h, N, N, 4, 4, 4, &one, a, 4, 0, a, 4, 0, &one, c, 4, 16, -1));
    STATUS(cublasSgemmStridedBatched(h, N, N, 4, 4, 4, &one, a, 4, 0, a, 4, 0, &one, c, 4, 16, 0));
    STATUS(cublasSgemv(h, N, 4, 4, &one, a, 4, a, 0, &one, c, 1));
    STATUS(cublasSgemv(h, N, 4, 4, &one, a, 4, a, 1, &one, c, 0));
    STATUS(cublasSgemv(h, T, 4, 2, &one, a, 3, a, 1, &one, c, 1));
    STATUS(cublasSgbmv(h, N, 4, 4, 1, 1, &one, a, 2, a, 1, &one, c, 1));
    STATUS(cublasSgbmv(h, N, 4, 4, -1, 1, &one, a, 4, a, 1, &one, c, 1));
    STATUS(cublasSsbmv(h, L, 4, 2, &one, a, 2, a, 1, &one, c, 1));
    STATUS(cublasSger(h, 4, 4, &one, a, 0, a, 1, c, 4));
    STATUS(cublasStrsv(h, L, N, cublasDiagType_t(2), 4, a, 4, c, 1));
    STATUS(cublasSsymv(h, CUBLAS_FILL_MODE_FULL, 4, &one, a, 4, a, 1, &one, c, 1));
    STATUS(cublasSsymm(h, cublasSideMode_t(2), L, 4, 4, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSsymm(h, CUBLAS_SIDE_RIGHT, L, 4, 5, &one, a, 4, a, 4, &one, c, 4));
    STATUS(cublasSsyrk(h, L, H, 4, 4, &one, a, 4, &one, c, 4));
    STATUS(cublasStrmm(h, LEFT, L, N, UNIT, 4, 4, &one, a, 4, a, 4, c, 3));
    STATUS(cublasSgeam(h, T, N, 4, 4, &one, c, 4, &one, a, 4, c, 4));
    STATUS(cublasSgeam(h, N, N, 4, 4, &one, a, 4, &one, c, 5, c, 4));
    STATUS(cublasSdgmm(h, LEFT, 4, 4, a, 4, a, 0, c, 4));
    STATUS(cublasSaxpy(h, -1, &one, a, 1, c, 1));
    STATUS(cublasSaxpy(h, 4, &one, a, 0, c, 1));
    STATUS(cublasSscal(h, 4, &one, c, -1));
    STATUS(cublasSetPointerMode(h, cublasPointerMode_t(2)));
    STATUS(cublasSetMathMode(h, cublasMath_t(CUBLAS_TF32_TENSOR_OP_MATH | 16)));
    STATUS(cublasGetMathMode(h, &math) ?: int(math));
    STATUS(cublasSetSmCountTarget(h, -1));
    STATUS(cublasSetWorkspace(h, a + 1, 512));
    STATUS(cublasSetStream(nullptr, 0));
    STATUS(cublasGetVersion(nullptr, &version));
    STATUS(cublasGetProperty(libraryPropertyType(3), &version));
    STATUS(cublasDestroy(nullptr));
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    CHECK(cublasCreate(&h));
    mixed_precisions(), factorizations(), rotations(), special_values(), copies(), host_memory(), graphs(), bad_arguments();
    SHOW(cudaDeviceSynchronize());
}
