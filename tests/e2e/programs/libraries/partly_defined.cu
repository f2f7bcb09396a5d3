// Calls the libraries with memory of which only what they use has a value. With an argument, each
// marked call also lacks one value.
#include <cublas_v2.h>
#include <cufftXt.h>
#include <vector>

bool is_faulty;
cublasHandle_t handle;
cufftHandle plan;
std::vector<float *> allocations;
const float one = 1, zero = 0;

// The pattern has a letter for each float: x has a value, ? has one unless is_faulty, . has none.
float *floats(const char *pattern) {
    float *array;
    cudaMalloc(&array, strlen(pattern) * sizeof(float));
    for (int i = 0; pattern[i]; i++)
        if (pattern[i] == 'x' || (pattern[i] == '?' && !is_faulty)) cudaMemcpy(array + i, &one, sizeof one, cudaMemcpyHostToDevice);
    return allocations.emplace_back(array);
}

cufftComplex *complexes(const char *pattern) { return (cufftComplex *)floats(pattern); }

void transforms() {
    int two[] = {2}, square[] = {2, 2}, wider[] = {2, 3};
    float sum;
    cufftPlanMany(&plan, 1, two, two, 2, 5, two, 2, 4, CUFFT_C2C, 2);
    cufftComplex *out = complexes("..............");
    cufftExecC2C(plan, complexes("xx..xx....xx..xx"), out, CUFFT_FORWARD);
    cufftExecC2C(plan, complexes("xx..xx....xx..??"), out, CUFFT_FORWARD); // faulty
    cublasScasum(handle, 4, out, 2, &sum);
    cublasScasum(handle, 2, out, is_faulty ? 1 : 2, &sum); // faulty
    cufftPlanMany(&plan, 1, two, two, 3, 1, two, 1, 2, CUFFT_C2C, 2);
    cufftExecC2C(plan, complexes("xxxx..??xx"), out, CUFFT_FORWARD); // faulty
    cufftPlanMany(&plan, 2, square, wider, 2, 13, square, 1, 4, CUFFT_R2C, 2);
    cufftExecR2C(plan, floats("x.x...x.x....x.x...?.x"), complexes("................")); // faulty

    cufftPlan2d(&plan, 2, 4, CUFFT_R2C);
    float *padded = floats("xxxx..xxx?..");
    cufftExecR2C(plan, padded, (cufftComplex *)padded); // faulty
    cublasSasum(handle, 12, padded, 1, &sum);
}

void matrices() {
    auto x = [] { return floats("xxx"); };
    auto y = [] { return floats("..."); };
    const auto upper = CUBLAS_FILL_MODE_UPPER, lower = CUBLAS_FILL_MODE_LOWER;
    const auto plain = CUBLAS_OP_N;
    cublasSgbmv(handle, plain, 3, 3, 1, 1, &one, floats(".xx.xxx.x?."), 4, x(), 1, &zero, y(), 1); // faulty
    cublasSsbmv(handle, upper, 3, 1, &one, floats(".?xxxx"), 2, x(), 1, &zero, y(), 1); // faulty
    cublasStbmv(handle, lower, plain, CUBLAS_DIAG_UNIT, 3, 1, floats(".x.?.."), 2, x(), 1); // faulty
    cublasStpmv(handle, lower, plain, CUBLAS_DIAG_UNIT, 3, floats(".xx.?."), x(), 1); // faulty
    cublasStpsv(handle, upper, plain, CUBLAS_DIAG_UNIT, 3, floats(".x.x?."), x(), 1); // faulty
    cublasSsymv(handle, upper, 3, &one, floats("x..xx.xx?"), 3, x(), 1, &zero, y(), 1); // faulty
    cublasSgemmStridedBatched(handle, plain, plain, 1, 1, 2, &one, floats("xx.x?"), 1, 3, x(), 2, 0, &zero, y(), 1, 2, 2); // faulty
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cublasSrotg(handle, floats("x"), floats("?"), floats("."), floats(".")); // faulty
    cublasSrotm(handle, 3, x(), 1, x(), 1, floats("xx..x"));
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
}

void two_devices() {
    int devices[] = {0, 1};
    size_t sizes[2];
    cudaLibXtDesc *data;
    std::vector<cufftComplex> host(32 * 32);
    cufftCreate(&plan), cufftXtSetGPUs(plan, 2, devices), cufftMakePlan2d(plan, 32, 32, CUFFT_C2C, sizes);
    cufftXtMalloc(plan, &data, CUFFT_XT_FORMAT_INPLACE);
    if (!is_faulty) cufftXtMemcpy(plan, data, host.data(), CUFFT_COPY_HOST_TO_DEVICE);
    cufftXtExecDescriptorC2C(plan, data, data, CUFFT_FORWARD); // faulty
    cufftXtMemcpy(plan, host.data(), data, CUFFT_COPY_DEVICE_TO_HOST);
    cufftXtFree(data);
}

int main(int count, char **) {
    is_faulty = count > 1;
    cublasCreate(&handle);
    transforms(), matrices(), two_devices();
    for (float *array : allocations) cudaFree(array);
    return cudaDeviceSynchronize();
}
