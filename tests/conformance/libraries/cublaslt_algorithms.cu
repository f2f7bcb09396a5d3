// A program that lists, configures and checks cuBLASLt's algorithms itself, as a tuner does.
// nvcc: -lcublasLt
#include "libraries.cuh"
#include <cublasLt.h>

cublasLtHandle_t handle;
cublasLtMatmulAlgo_t algorithm;
#define TYPES(a) CUBLAS_COMPUTE_32F, CUDA_R_32F, a, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F

void attributes() {
    size_t size = 0;
    for (int number = 1; number <= 9; number++) {
        auto attribute = cublasLtMatmulAlgoConfigAttributes_t(number);
        uint64_t value = 0;
        size = 0;
        int status = cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, nullptr, 0, &size);
        if (!status) status = cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, size, &size);
        printf("setting %d -> %d: %zu bytes, %d\n", number, status, size, int(value));
    }
    for (int number : {0, 1, 2, 3, 4, 5, 7, 10, 11, 12, 14, 15, 16, 19, 99}) {
        size = 0;
        int status = cublasLtMatmulAlgoCapGetAttribute(&algorithm, cublasLtMatmulAlgoCapAttributes_t(number), nullptr, 0, &size);
        printf("capability %d -> %d: %zu bytes\n", number, status, size);
    }
    cublasLtMatmulAlgo_t copy = algorithm;
    int value = 2;
    STATUS(cublasLtMatmulAlgoConfigSetAttribute(&copy, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &value, 4));
    STATUS(value = 0, cublasLtMatmulAlgoConfigGetAttribute(&copy, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &value, 4, nullptr), value);
    STATUS(cublasLtMatmulAlgoConfigSetAttribute(&copy, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &value, 2));
    STATUS(cublasLtMatmulAlgoConfigSetAttribute(&copy, CUBLASLT_ALGO_CONFIG_ID, &value, 4));
    STATUS(cublasLtMatmulAlgoCapGetAttribute(&copy, CUBLASLT_ALGO_CAP_SPLITK_SUPPORT, &value, 2, &size));
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    int ids[100], count = -1;
    size_t capacity = 0;
    CHECK(cublasLtCreate(&handle));
    STATUS(cublasLtMatmulAlgoGetIds(handle, TYPES(CUDA_R_64F), 100, ids, &count));
    printf("found %d\n", count);
    STATUS(cublasLtMatmulAlgoGetIds(handle, TYPES(CUDA_R_32F), 0, ids, &count));
    STATUS(cublasLtMatmulAlgoGetIds(handle, TYPES(CUDA_R_32F), 100, ids, &count));
    STATUS(cublasLtMatmulAlgoInit(handle, TYPES(CUDA_R_32F), -5, &algorithm));
    STATUS(cublasLtMatmulAlgoInit(handle, TYPES(CUDA_R_64F), ids[0], &algorithm));
    STATUS(cublasLtMatmulAlgoInit(handle, TYPES(CUDA_R_32F), ids[0], &algorithm));
    attributes();

    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t square;
    cublasLtMatmulHeuristicResult_t result;
    float one = 1, zero = 0, *a = to_device(small_values<float>(64, 1)), *d = device_zeros<float>(64);
    CHECK(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CHECK(cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 8, 8, 8));
    for (int i = 0; i < count; i++) {
        uint32_t tiles[1000] = {0};
        size_t size = 0;
        CHECK(cublasLtMatmulAlgoInit(handle, TYPES(CUDA_R_32F), ids[i], &algorithm));
        CHECK(cublasLtMatmulAlgoCapGetAttribute(&algorithm, CUBLASLT_ALGO_CAP_TILE_IDS, nullptr, 0, &size));
        if (size) CHECK(cublasLtMatmulAlgoCapGetAttribute(&algorithm, CUBLASLT_ALGO_CAP_TILE_IDS, tiles, size, &size));
        CHECK(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID, tiles, 4));
        if (!cublasLtMatmulAlgoCheck(handle, product, square, square, square, square, &algorithm, &result) && !result.workspaceSize) break;
    }
    STATUS(cublasLtMatmul(handle, product, &one, a, square, a, square, &zero, d, square, d, square, &algorithm, nullptr, 0, 0));
    report("product", d, 64);
    for (int i = 0; i < 2; i++) {
        CHECK(cublasLtHeuristicsCacheGetCapacity(&capacity));
        printf("room for %zu heuristics\n", capacity);
        CHECK(cublasLtHeuristicsCacheSetCapacity(5));
    }
}
