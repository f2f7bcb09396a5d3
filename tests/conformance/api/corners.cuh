// Prints the results of calls that are expected to fail as often as not, in either API.
#pragma once
#include "sections.cuh"

// Prints a call's status as a number, under its own text or a label, and clears the last error.
#define STATUS(...) status(#__VA_ARGS__, (int)(__VA_ARGS__))

inline void status(const char *label, int result) {
    printf("%s -> %d\n", label, result);
    cudaGetLastError();
}

inline void value(const char *label, long long number) { printf("  %s = %lld\n", label, number); }

inline cudaLaunchAttribute attribute(cudaLaunchAttributeID id, int x = 0, int y = 0, int z = 0) {
    cudaLaunchAttribute result;
    int words[] = {x, y, z};
    memset(&result, 0, sizeof result);
    result.id = id;
    memcpy(&result.val, words, sizeof words);
    return result;
}

// Launches blocks of one warp, with a null pointer as the argument.
inline int launch(void (*kernel)(int *), dim3 grid, std::vector<cudaLaunchAttribute> attributes,
                  cudaStream_t stream = 0) {
    cudaLaunchConfig_t config = {grid, 32, 0, stream, attributes.data(),
                                 (unsigned)attributes.size()};
    return cudaLaunchKernelEx(&config, kernel, (int *)nullptr);
}

const cudaMemLocation on_device = {cudaMemLocationTypeDevice, 0};
const cudaMemLocation on_host = {cudaMemLocationTypeHost, 0};
