// Runs the kernel of old_collectives.ptx, whose path is the argument, and prints what it stores.
#include "common.cuh"

int main(int, char **argv) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    unsigned *out = device_zeros<unsigned>(64), *lock = device_zeros<unsigned>(1);
    void *arguments[] = {&out, &lock};
    CHECK(cudaLibraryLoadFromFile(&library, argv[1], nullptr, nullptr, 0, nullptr, nullptr, 0));
    CHECK(cudaLibraryGetKernel(&kernel, library, "after_lock"));
    CHECK(cudaLaunchKernel((void *)kernel, 1, 32, arguments));
    for (unsigned word : to_host(out, 64)) printf("%x\n", word);
}
