/* Usage: compare direct|nvcc STEP
 *
 * Launches every STEP-th kernel of this folder's reference.so, from the PTX that was written
 * directly or by nvcc, and compares its results with those of its source run as plain C. It is an
 * ordinary CUDA program, so a GPU can vouch for it. */
#include "prelude.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define EDGES_BYTES (1ULL << 32)
#define CHECK(call) check(call, #call)

enum { BLOCKS = 3, EDGE_COUNT = 4 };

static const size_t edge_starts[EDGE_COUNT] = {0, EDGES_BYTES / 2 - EDGE_BYTES, EDGES_BYTES / 2,
                                               EDGES_BYTES - EDGE_BYTES};
static launcher *launch_in_c;
static uint32_t inputs[INPUT_WORDS];
static uint8_t *edges;
static void *device_out, *device_in;

static void check(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return;
    printf("%s: %s\n", call, cudaGetErrorName(error));
    exit(EXIT_FAILURE);
}

static void fill(uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)mrand48();
}

static void prepare_memory(void)
{
    srand48(1);
    fill(inputs, INPUT_WORDS);
    CHECK(cudaMalloc(&device_out, OUT_WORDS * sizeof(uint32_t)));
    CHECK(cudaMalloc(&device_in, sizeof inputs));
    CHECK(cudaMemcpy(device_in, inputs, sizeof inputs, cudaMemcpyHostToDevice));
    /* The device shares the host's edges, so that the rest of the 4 GiB takes no memory. */
    edges = mmap(NULL, EDGES_BYTES, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(edges == MAP_FAILED ? cudaErrorMemoryAllocation : cudaSuccess);
    for (size_t i = 0; i < EDGE_COUNT; i++) {
        fill((uint32_t *)(edges + edge_starts[i]), EDGE_BYTES / sizeof(uint32_t));
        CHECK(cudaHostRegister(edges + edge_starts[i], EDGE_BYTES, cudaHostRegisterMapped));
    }
}

static bool agrees(cudaKernel_t kernel, const struct trial *trial, uint32_t a, uint32_t b,
                   uint32_t near)
{
    static uint32_t expected[OUT_WORDS];
    static uint32_t found[OUT_WORDS];
    struct shape block = trial->block;
    memset(expected, 0, sizeof expected);
    launch_in_c(trial, BLOCKS, expected, inputs, edges, a, b, near);

    void *arguments[] = {&device_out, &device_in, &edges, &a, &b, &near};
    CHECK(cudaMemset(device_out, 0, sizeof found));
    CHECK(cudaLaunchKernel(kernel, (dim3){BLOCKS, 1, 1}, (dim3){block.x, block.y, block.z},
                           arguments, 0, NULL));
    CHECK(cudaMemcpy(found, device_out, sizeof found, cudaMemcpyDeviceToHost));
    for (uint32_t i = 0; i < OUT_WORDS; i++) {
        if (found[i] != expected[i]) {
            printf("with a=%#x b=%#x near=%#x, out[%u] is %#x, not %#x\n", a, b, near, i, found[i],
                   expected[i]);
            return false;
        }
    }
    return true;
}

static cudaLibrary_t load(const char *name)
{
    char path[64];
    cudaLibrary_t library;
    snprintf(path, sizeof path, "%s.ptx", name);
    CHECK(cudaLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

/* `from_nvcc` has all kernels, or is NULL. */
static bool passes(const struct trial *trial, cudaLibrary_t from_nvcc)
{
    printf("%s: ", trial->name);
    cudaLibrary_t library = from_nvcc ? from_nvcc : load(trial->name);
    cudaKernel_t kernel;
    CHECK(cudaLibraryGetKernel(&kernel, library, from_nvcc ? trial->name : "subject"));
    /* `near` makes an offset wrap in the middle of a warp: unsigned, then signed. */
    bool passed = agrees(kernel, trial, 5, 18, -52U) &&
                  agrees(kernel, trial, 0xfffffff3, 0x7fffffea, 0x80000000 - 172);
    if (passed)
        puts("ok");
    return passed;
}

int main(int argc, char **argv)
{
    long step = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    void *reference = dlopen("./reference.so", RTLD_NOW);
    if (step < 1 || !reference) {
        fprintf(stderr, "%s\n", step < 1 ? "usage: compare direct|nvcc STEP" : dlerror());
        return EXIT_FAILURE;
    }
    launch_in_c = (launcher *)dlsym(reference, "reference_launch");
    const struct trial *all = dlsym(reference, "trials");
    setvbuf(stdout, NULL, _IONBF, 0);
    prepare_memory();
    cudaLibrary_t from_nvcc = strcmp(argv[1], "nvcc") == 0 ? load("nvcc") : NULL;
    bool all_pass = true;
    for (long i = 0; all[i].name; i++)
        all_pass &= i % step != 0 || passes(&all[i], from_nvcc);
    CHECK(cudaFree(device_out));
    CHECK(cudaFree(device_in));
    for (size_t i = 0; i < EDGE_COUNT; i++)
        CHECK(cudaHostUnregister(edges + edge_starts[i]));
    return all_pass ? EXIT_SUCCESS : EXIT_FAILURE;
}
