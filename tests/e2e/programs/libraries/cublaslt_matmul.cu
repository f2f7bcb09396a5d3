// cublasLtMatmul's epilogues, types, orders, batches and pointer modes, and its bad arguments.
// nvcc: -lcublasLt
#include "libraries.cuh"
#include <cublasLt.h>
#include <cuda_fp8.h>

cublasLtHandle_t handle;
void *workspace;
const size_t workspace_size = 32 << 20;
const int m = 32, n = 16, k = 48, count = 8192;
const cudaDataType F16 = CUDA_R_16F, BF16 = CUDA_R_16BF, F32 = CUDA_R_32F, FP8 = CUDA_R_8F_E4M3;

template <class E> E *fresh(int seed) { return to_device(small_values<E>(count, seed)); }

cublasLtMatrixLayout_t layout(cudaDataType type, int rows, int columns, int ld) {
    cublasLtMatrixLayout_t made;
    CHECK(cublasLtMatrixLayoutCreate(&made, type, rows, columns, ld));
    return made;
}

#define SET(attribute, value) set(CUBLASLT_MATMUL_DESC_##attribute, value)
#define SET_LAYOUT(layout, attribute, value) \
    { auto held = value; CHECK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_##attribute, &held, sizeof held)); }

// D = alpha A' B + beta C.
template <class In, class Out, class Last = Out> struct Product {
    In *a = fresh<In>(1), *b = fresh<In>(2);
    Out *c = fresh<Out>(3);
    Last *d = fresh<Last>(4);
    cublasLtMatrixLayout_t la, lb, lc, ld;
    cublasLtMatmulDesc_t desc;
    float scalars[2] = {0.125, 0.5};
    const void *alpha = scalars, *beta = scalars + 1;
    cudaStream_t stream = 0;

    Product(cudaDataType in = F32, cudaDataType out = F32, cublasComputeType_t compute = CUBLAS_COMPUTE_32F, cudaDataType scale = F32)
        : la(layout(in, k, m, k)), lb(layout(in, k, n, 64)), lc(layout(out, m, n, 48)), ld(layout(out, m, n, 48)) {
        CHECK(cublasLtMatmulDescCreate(&desc, compute, scale));
        SET(TRANSA, CUBLAS_OP_T);
    }
    template <class V> void set(cublasLtMatmulDescAttributes_t attribute, V value) {
        CHECK(cublasLtMatmulDescSetAttribute(desc, attribute, &value, sizeof value));
    }
    int run() { return cublasLtMatmul(handle, desc, alpha, a, la, b, lb, beta, c, lc, d, ld, nullptr, workspace, workspace_size, stream); }
    void show(const std::string &label, double step = 1. / 16) {
        if (int status = run()) printf("%s -> %d\n", label.c_str(), status);
        else report_rounded(label, as_doubles(d, count), step);
    }
};
using Floats = Product<float, float>;

// Most are compared with their formula; a GPU approximates tanh.
void epilogues() {
    for (int epilogue : {1, 2, 4, 6, 130, 134, 136, 152, 32, 36, 160, 164, 192, 208, 256, 512}) {
        Floats p, plain;
        float *bias = fresh<float>(5), *aux = fresh<float>(6);
        std::string label = "epilogue " + std::to_string(epilogue);
        p.SET(EPILOGUE, epilogue);
        if (epilogue & (4 | 16 | 256 | 512)) p.SET(BIAS_POINTER, bias);
        if (epilogue & 128) p.SET(EPILOGUE_AUX_POINTER, aux), p.SET(EPILOGUE_AUX_LD, int64_t(128));
        if (epilogue >= 256) p.SET(TRANSA, CUBLAS_OP_N), p.la = layout(F32, m, k, m);
        if (epilogue == 512) p.SET(TRANSB, CUBLAS_OP_T), p.lb = layout(F32, n, k, n);
        if (epilogue == 4 || epilogue == 134 || epilogue == 152 || epilogue >= 256) {
            p.show(label);
            report_rounded("  bias", as_doubles(bias, 64), 1. / 16);
            std::vector<unsigned> words = to_host((unsigned *)aux, 4 * n), bits;
            for (int j = 0; j < n; j++) bits.push_back(words[4 * j]);
            if (epilogue & 128) report("  bits", bits);
            continue;
        }
        CHECK(p.run()), CHECK(plain.run());
        std::vector<double> x = as_doubles(plain.d, count), got = as_doubles(p.d, count);
        std::vector<double> biases = as_doubles(bias, m), kept = as_doubles(aux, count), sums(m);
        std::vector<unsigned> words = to_host((unsigned *)aux, 4 * n);
        auto gelu = [](double v) { return v / 2 * (1 + tanh(0.7978845608 * (v + 0.044715 * v * v * v))); };
        int wrong = 0;
        for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) {
                double v = x[48 * j + i] + (epilogue & 4 ? biases[i] : 0), u = kept[128 * j + i];
                bool bit = words[4 * j] >> i & 1;
                double slope = epilogue & 64 ? (gelu(u + 1e-5) - gelu(u - 1e-5)) / 2e-5 : epilogue & 8 ? bit : 1;
                double want = epilogue & 32 ? gelu(v) : epilogue & 2 ? fmax(v, 0) : v * slope;
                wrong += epilogue == 130 && bit != (v >= 0);
                wrong += fabs(got[48 * j + i] - want) > 2e-3 || ((epilogue & 160) == 160 && u != v);
                sums[i] += want;
            }
        for (int i = 0; epilogue & 16 && i < m; i++) wrong += fabs(biases[i] - sums[i]) > 2e-2;
        printf("%s: %d differ from the formula\n", label.c_str(), wrong);
    }
}

void types() {
    Product<__half, __half> half(F16, F16);
    half.scalars[0] = 77;
    half.show("f16");
    half.scalars[0] = 1;
    half.SET(EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS), half.SET(BIAS_POINTER, fresh<__half>(5));
    half.show("f16 with bias");
    Product<__nv_bfloat16, float> brain(BF16, F32);
    brain.SET(EPILOGUE, CUBLASLT_EPILOGUE_BIAS), brain.SET(BIAS_POINTER, fresh<float>(5));
    brain.show("bf16 to f32 with bias");
    Product<double, double> wide(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, CUDA_R_64F);
    double factors[] = {3, -1};
    wide.alpha = factors, wide.beta = factors + 1;
    wide.show("f64");
    Product<int8_t, int> whole(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, CUDA_R_32I);
    int ones[] = {1, 1};
    whole.alpha = whole.beta = ones;
    whole.show("int8");
    Product<int8_t, int8_t> bytes(CUDA_R_8I, CUDA_R_8I, CUBLAS_COMPUTE_32I);
    bytes.scalars[0] = 2.5;
    bytes.show("int8, saturated");

    float *scales = to_device<float>({2, 0, 0, 0, 4, 0, 0, 0, 16}), *largest = device_zeros<float>(1);
    Product<__nv_fp8_e4m3, __nv_bfloat16> small(FP8, BF16);
    small.SET(A_SCALE_POINTER, scales), small.SET(B_SCALE_POINTER, scales + 4);
    small.show("fp8");
    Product<__nv_fp8_e4m3, __nv_bfloat16, __nv_fp8_e4m3> smaller(FP8, BF16);
    smaller.ld = layout(FP8, m, n, 48);
    smaller.SET(A_SCALE_POINTER, scales + 4), smaller.SET(D_SCALE_POINTER, scales + 8), smaller.SET(AMAX_D_POINTER, largest);
    smaller.show("fp8 to fp8");
    report("largest", largest, 1);

    Floats complex(CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F, CUDA_C_32F);
    complex.beta = complex.alpha;
    complex.SET(TRANSA, CUBLAS_OP_C);
    complex.show("complex");
}

void arrangements() {
    Floats rows;
    rows.la = layout(F32, k, m, m), rows.lb = layout(F32, k, n, 20), rows.lc = rows.ld = layout(F32, m, n, n);
    for (auto each : {rows.la, rows.lb, rows.lc}) SET_LAYOUT(each, ORDER, CUBLASLT_ORDER_ROW);
    rows.show("by rows");
    Floats batch;
    for (auto each : {batch.la, batch.lb, batch.lc, batch.ld}) {
        SET_LAYOUT(each, BATCH_COUNT, 3);
        SET_LAYOUT(each, STRIDED_BATCH_OFFSET, int64_t(each == batch.lb ? 0 : 1024));
    }
    batch.SET(EPILOGUE, CUBLASLT_EPILOGUE_BIAS), batch.SET(BIAS_POINTER, fresh<float>(5)), batch.SET(BIAS_BATCH_STRIDE, int64_t(64));
    batch.show("batch");
    Product<__half, float> scaled(F16, F32);
    scaled.SET(POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE);
    scaled.alpha = fresh<float>(7), scaled.beta = fresh<float>(8);
    scaled.show("pointer mode 1");
    for (int mode : {2, 3, 4}) {
        auto by_row = [mode](const char *types, auto product, double step = 1. / 16) {
            product.SET(POINTER_MODE, mode);
            product.alpha = fresh<float>(7);
            if (mode == 2) product.beta = fresh<float>(8);
            product.show(std::string(types) + " in pointer mode " + std::to_string(mode), step);
        };
        by_row("f32", Floats());
        by_row("tf32", Floats(F32, F32, CUBLAS_COMPUTE_32F_FAST_TF32));
        by_row("f16", Product<__half, __half>(F16, F16));
        by_row("f16 to f32", Product<__half, float>(F16, F32));
        by_row("bf16", Product<__nv_bfloat16, __nv_bfloat16>(BF16, BF16));
        by_row("fp8", Product<__nv_fp8_e4m3, __half>(FP8, F16));
        by_row("int8", Product<int8_t, int8_t>(CUDA_R_8I, CUDA_R_8I, CUBLAS_COMPUTE_32I));
    }
    Floats p;
    p.c = p.d;
    CHECK(cudaStreamCreate(&p.stream));
    cudaGraphExec_t graph = captured(p.stream, [&] { CHECK(p.run()); });
    CHECK(cublasLtMatmulDescDestroy(p.desc));
    for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(graph, p.stream));
    report_rounded("in place, twice from a graph", as_doubles(p.d, count), 1. / 64);

    cublasLtMatrixTransformDesc_t transform;
    cublasOperation_t op = CUBLAS_OP_T;
    cublasLtMatrixLayout_t by_rows = layout(F32, m, n, n);
    SET_LAYOUT(by_rows, ORDER, CUBLASLT_ORDER_ROW);
    CHECK(cublasLtMatrixTransformDescCreate(&transform, F32));
    CHECK(cublasLtMatrixTransformDescSetAttribute(transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &op, sizeof op));
    CHECK(cublasLtMatrixTransform(handle, transform, p.alpha, p.a, layout(F32, n, m, 20), p.beta, p.b, p.lc, p.d, by_rows, 0));
    report_rounded("transform", as_doubles(p.d, m * n), 1. / 16);
}

void bad_arguments() {
    Floats p;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t result;
    int found = -1, value = 0;
    int64_t wide = 0;
    size_t size = 0;
    CHECK(cublasLtMatmulPreferenceCreate(&preference));
    auto search = [&](int wanted) { return cublasLtMatmulAlgoGetHeuristic(handle, p.desc, p.la, p.lb, p.lc, p.ld, preference, wanted, &result, &found); };
    STATUS(search(1));
    printf("found %d in state %d\n", found, result.state);
    STATUS(cublasLtMatmulAlgoCheck(handle, p.desc, p.la, p.lb, p.lc, p.ld, &result.algo, &result));
    STATUS(search(0));
    STATUS(cublasLtMatmulDescSetAttribute(p.desc, CUBLASLT_MATMUL_DESC_TRANSA, &wide, 8));
    STATUS(cublasLtMatmulDescSetAttribute(p.desc, CUBLASLT_MATMUL_DESC_TRANSA, nullptr, 4));
    STATUS(cublasLtMatmulDescSetAttribute(p.desc, cublasLtMatmulDescAttributes_t(999), &value, 4));
    STATUS(cublasLtMatmulDescGetAttribute(p.desc, CUBLASLT_MATMUL_DESC_TRANSA, &wide, 8, &size));
    STATUS(cublasLtMatmulDescGetAttribute(p.desc, CUBLASLT_MATMUL_DESC_TRANSA, nullptr, 0, nullptr));
    STATUS(cublasLtMatmulDescGetAttribute(p.desc, CUBLASLT_MATMUL_DESC_BIAS_POINTER, nullptr, 0, &size) ?: int(size));
    STATUS(cublasLtMatmulDescGetAttribute(p.desc, CUBLASLT_MATMUL_DESC_FILL_MODE, &value, 4, nullptr) ?: value);
    STATUS(cublasLtMatrixLayoutGetAttribute(p.lb, CUBLASLT_MATRIX_LAYOUT_LD, &wide, 8, &size) ?: int(wide));
    auto with = [](auto change) { Floats q; change(q); return q.run(); };
    STATUS(with([](Floats &q) { q.lb = layout(F32, k - 1, n, 64); }));
    STATUS(with([](Floats &q) { q.lb = layout(F32, k, n, k - 1); }));
    STATUS(with([](Floats &q) { q.lb = layout(F16, k, n, 64); }));
    STATUS(with([](Floats &q) { q.lc = layout(F32, m, n + 1, 48); }));
    STATUS(with([](Floats &q) { q.la = nullptr; }));
    STATUS(with([](Floats &q) { q.d = nullptr; }));
    STATUS(with([](Floats &q) { q.c = nullptr, q.scalars[1] = 0; }));
    STATUS(with([](Floats &q) { q.SET(SCALE_TYPE, CUDA_R_64F); }));
    STATUS(with([](Floats &q) { SET_LAYOUT(q.ld, BATCH_COUNT, 2); }));
    p.lb = layout(F16, k, n, 64);
    STATUS(search(1));
    SHOW(cudaDeviceSynchronize());
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    CHECK(cublasLtCreate(&handle));
    CHECK(cudaMalloc(&workspace, workspace_size));
    epilogues(), types(), arrangements(), bad_arguments();
    CHECK(cublasLtDestroy(handle));
}
