// The bits of FP8 products with fast accumulation, which are those of the tensor cores.
// nvcc: -lcublasLt
#include "libraries.cuh"
#include <cublasLt.h>

const auto E4M3 = CUDA_R_8F_E4M3, E5M2 = CUDA_R_8F_E5M2;
const size_t workspace_size = 4 << 20;

// `special` replaces a few of the numbers, which are otherwise finite and span most exponents.
uint8_t *factors(int count, int seed, int special) {
    auto bytes = random_values<uint8_t>(count, 256, seed);
    for (int i = 0; i < count; i++) {
        if ((bytes[i] & 0x7f) > 0x5f) bytes[i] &= 0x87;
        if (special && i % 211 == 0) bytes[i] = special | (bytes[i] & 0x80);
    }
    return to_device(bytes);
}

cublasLtMatrixLayout_t layout(cudaDataType type, int rows, int columns) {
    cublasLtMatrixLayout_t made;
    CHECK(cublasLtMatrixLayoutCreate(&made, type, rows, columns, rows));
    return made;
}

void multiply(const char *label, cudaDataType a_type, cudaDataType b_type, int m, int n, int k, int special = 0) {
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t desc;
    CHECK(cublasLtCreate(&handle));
    CHECK(cublasLtMatmulDescCreate(&desc, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    cublasOperation_t transposed = CUBLAS_OP_T;
    int8_t fast = 1;
    CHECK(cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed));
    CHECK(cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast));
    float alpha = 1, beta = 0, *d = device_zeros<float>(m * n);
    auto d_layout = layout(CUDA_R_32F, m, n);
    CHECK(cublasLtMatmul(handle, desc, &alpha, factors(m * k, 1, special), layout(a_type, k, m), factors(n * k, 2, 0),
                         layout(b_type, k, n), &beta, d, d_layout, d, d_layout, nullptr,
                         device_zeros<char>(workspace_size), workspace_size, 0));
    auto results = to_host(d, m * n);
    for (float &value : results) value = value != value ? 12345 : value;
    report(label, results);
}

int main() {
    multiply("half a step", E4M3, E4M3, 16, 16, 16);
    multiply("a step and a half", E4M3, E4M3, 20, 3, 48);
    multiply("many steps", E4M3, E4M3, 132, 70, 512);
    multiply("e5m2 by e4m3", E5M2, E4M3, 64, 32, 144);
    multiply("e4m3 by e5m2", E4M3, E5M2, 64, 32, 144);
    multiply("NaNs", E4M3, E4M3, 32, 16, 64, 0x7f);
    multiply("infinities", E5M2, E4M3, 32, 16, 128, 0x7c);
}
