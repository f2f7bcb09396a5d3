// What cublasLtMatmul accepts and refuses, and what it makes of NaNs and empty matrices.
// nvcc: -lcublasLt
#include "corners.cuh"
#include <cublasLt.h>
#include <functional>

cublasLtHandle_t handle;
const size_t workspace_size = 4 << 20;
const auto F32 = CUDA_R_32F, F16 = CUDA_R_16F, BF16 = CUDA_R_16BF, FP8 = CUDA_R_8F_E4M3;
float *values, *nans, *zeros, *scratch;
void *workspace, *fp8_ones;

struct Matrix {
    void *data = values;
    cudaDataType type = F32;
    int rows = 2, columns = 2, step = 2, batch = 1, order = CUBLASLT_ORDER_COL;
    int64_t stride = 0;

    cublasLtMatrixLayout_t layout() const {
        cublasLtMatrixLayout_t made;
        CHECK(cublasLtMatrixLayoutCreate(&made, type, rows, columns, step));
        CHECK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
        CHECK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
        CHECK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
        return made;
    }
};

#define SET(attribute, value) set(CUBLASLT_MATMUL_DESC_##attribute, value)

// D = alpha A B + beta C, for 2 x 2 floats until it is changed.
struct Product {
    Matrix a, b, c, d;
    float alpha = 1, beta = 0;
    int shown = 4;
    cublasLtMatmulDesc_t desc;

    Product() { CHECK(cublasLtMatmulDescCreate(&desc, CUBLAS_COMPUTE_32F, F32)); }
    template <class V> void set(cublasLtMatmulDescAttributes_t attribute, V value) {
        CHECK(cublasLtMatmulDescSetAttribute(desc, attribute, &value, sizeof value));
    }
    void by_rows() { a.order = b.order = c.order = d.order = CUBLASLT_ORDER_ROW; }
    void of_zeros(cudaDataType factors, cudaDataType result) {
        a = b = {zeros, factors, 16, 16, 16}, c = d = {zeros, result, 16, 16, 16};
    }
    void in_fp8(cudaDataType result = F32) {
        of_zeros(FP8, result), a.data = b.data = fp8_ones;
        SET(TRANSA, CUBLAS_OP_T);
    }
    void with_scale_vectors(cudaDataType result = F32) {
        in_fp8(result);
        SET(A_SCALE_POINTER, values + 4), SET(A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
        SET(B_SCALE_POINTER, values + 8), SET(B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    }
    void with_bias(cudaDataType type) {
        SET(EPILOGUE, CUBLASLT_EPILOGUE_BIAS), SET(BIAS_POINTER, zeros), SET(BIAS_DATA_TYPE, type);
    }
    void with_aux(cublasLtEpilogue_t epilogue, int64_t step) {
        of_zeros(F32, F32);
        SET(EPILOGUE, epilogue), SET(EPILOGUE_AUX_POINTER, scratch), SET(EPILOGUE_AUX_LD, step);
    }
};

#define TRY(label, ...) attempt(label, [](Product &p) { __VA_ARGS__; })

void attempt(const char *label, std::function<void(Product &)> change) {
    Product p;
    change(p);
    cublasLtMatmulPreference_t preference;
    CHECK(cublasLtMatmulPreferenceCreate(&preference));
    CHECK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_size, sizeof workspace_size));
    auto a = p.a.layout(), b = p.b.layout(), c = p.c.layout(), d = p.d.layout();
    cublasLtMatmulHeuristicResult_t result;
    int found = 0, searched = cublasLtMatmulAlgoGetHeuristic(handle, p.desc, a, b, c, d, preference, 1, &result, &found);
    float *out = floats(Floats(1024, 7));
    int status = cublasLtMatmul(handle, p.desc, &p.alpha, p.a.data, a, p.b.data, b, &p.beta, p.c.data, c, out, d, nullptr, workspace, workspace_size, 0);
    printf("%s: search %d, ", label, searched);
    print_values("product " + std::to_string(status), to_host(out, p.d.type == F32 ? p.shown : 0));
}

void shapes() {
    TRY("plain", p.beta = 1);
    TRY("alpha 0, NaN in A", p.alpha = 0, p.beta = 1, p.a.data = nans);
    TRY("beta 0, NaN in C", p.c.data = nans);
    TRY("beta 0, no C", p.c.data = nullptr);
    TRY("k 0", p.a.columns = p.b.rows = 0, p.beta = 2);
    TRY("batches that differ", p.b.batch = p.c.batch = p.d.batch = 2, p.d.stride = 4);
    TRY("one column for all of C", p.c.step = 0, p.beta = 1);
    TRY("C with its own step", p.c.step = 4, p.beta = 1);
    TRY("A by rows", p.a.order = CUBLASLT_ORDER_ROW);
    TRY("C by rows", p.c.order = CUBLASLT_ORDER_ROW, p.beta = 1);
    TRY("bf16 C, f32 D", p.of_zeros(BF16, BF16), p.d.type = F32);
}

void epilogues() {
    TRY("bias by rows", p.by_rows(), p.with_bias(F32));
    TRY("ReLU by rows", p.by_rows(), p.alpha = -1, p.SET(EPILOGUE, CUBLASLT_EPILOGUE_RELU));
    TRY("ReLU of NaN", p.a.data = nans, p.SET(EPILOGUE, CUBLASLT_EPILOGUE_RELU));
    TRY("ReLU with a stray bias", p.SET(EPILOGUE, CUBLASLT_EPILOGUE_RELU), p.SET(BIAS_POINTER, zeros));
    TRY("no epilogue, a stray bias", p.SET(BIAS_POINTER, zeros));
    TRY("no bias to add", p.SET(EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
    TRY("f16 bias for f32", p.with_bias(F16));
    TRY("f32 bias for f16", p.of_zeros(F16, F16), p.with_bias(F32));
    TRY("f16 bias for f16 into f32", p.of_zeros(F16, F32), p.with_bias(F16));
    TRY("ReLU bits, step 16", p.with_aux(CUBLASLT_EPILOGUE_RELU_AUX, 16));
    TRY("ReLU bits, step 128", p.with_aux(CUBLASLT_EPILOGUE_RELU_AUX, 128));
    TRY("GELU inputs, step 16", p.with_aux(CUBLASLT_EPILOGUE_GELU_AUX, 16));
    TRY("GELU inputs, step 17", p.with_aux(CUBLASLT_EPILOGUE_GELU_AUX, 17));
}

void scales_and_fp8() {
    TRY("fp8, vectors of scales", p.with_scale_vectors(), p.shown = 40);
    TRY("fp8, vectors of scales, alpha and beta", p.with_scale_vectors(), p.alpha = p.beta = 2, p.c.data = values, p.shown = 20);
    TRY("fp8, vectors of scales, bf16", p.with_scale_vectors(BF16), p.with_bias(BF16));
    TRY("a scale of A for f32", p.SET(A_SCALE_POINTER, values + 4));
    TRY("a scale of B for f16", p.of_zeros(F16, F32), p.SET(B_SCALE_POINTER, values + 4));
    TRY("a scale of C for f32", p.SET(C_SCALE_POINTER, values + 4));
    TRY("fp8", p.in_fp8());
    TRY("fp8, A not transposed", p.in_fp8(), p.SET(TRANSA, CUBLAS_OP_N));
    TRY("fp8, B transposed", p.in_fp8(), p.SET(TRANSB, CUBLAS_OP_T));
    TRY("fp8, k 8, step 8", p.in_fp8(), p.a.rows = p.b.rows = p.a.step = p.b.step = 8);
    TRY("fp8, k 8, step 16", p.in_fp8(), p.a.rows = p.b.rows = 8);
    TRY("fp8, n 3", p.in_fp8(), p.b.columns = p.c.columns = p.d.columns = 3);
    TRY("fp8, a scale of D for f32", p.in_fp8(), p.SET(D_SCALE_POINTER, values + 4));
    TRY("fp8, a scale of D for bf16", p.in_fp8(BF16), p.SET(D_SCALE_POINTER, values + 4));
    TRY("fp8, a scale of C", p.in_fp8(), p.beta = 1, p.c.data = values + 4, p.SET(C_SCALE_POINTER, values + 4));
}

int main() {
    CHECK(cublasLtCreate(&handle));
    Floats cycle(1024);
    for (int i = 0; i < 1024; i++) cycle[i] = i % 7 - 2;
    values = floats(cycle), nans = floats(Floats(1024, NAN)), zeros = floats(Floats(1024)), scratch = floats(Floats(1024));
    workspace = device_zeros<char>(workspace_size), fp8_ones = to_device(std::vector<uint8_t>(4096, 0x38));
    shapes(), epilogues(), scales_and_fp8();
}
