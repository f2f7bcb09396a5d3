// Kernels that get hot, for test_tiers.py. The first argument chooses a part. A part that depends
// on the compiler goes on until its standard input ends, so the test decides when.
#include "common.cuh"

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

constexpr int THREADS = 96;

static bool input_has_ended(int milliseconds) {
    pollfd input = {STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, milliseconds) > 0;
}

static void await_end_of_input() {
    while (!input_has_ended(-1)) continue;
}

// ---- Many short blocks ----

__host__ __device__ uint32_t scramble(uint32_t x, int rounds) {
    for (int i = 0; i < rounds; i++) x = mix(x);
    return x;
}

extern "C" __global__ void many_blocks(uint32_t *out, int rounds) {
    out[thread_id()] = scramble(thread_id(), rounds);
}

// One launch is several times what makes a kernel hot.
static int launch_many_blocks() {
    constexpr int BLOCKS = 2048, ROUNDS = 64;
    uint32_t *out = device_zeros<uint32_t>(BLOCKS * THREADS);
    many_blocks<<<BLOCKS, THREADS>>>(out, ROUNDS);
    std::vector<uint32_t> got = to_host(out, BLOCKS * THREADS);
    CHECK(cudaFree(out));
    int wrong = 0;
    for (size_t i = 0; i < got.size(); i += 7) wrong += got[i] != scramble(i, ROUNDS);
    return wrong;
}

static volatile sig_atomic_t child_signals;

static void blocks() {
    int ends[2];
    signal(SIGCHLD, [](int) { child_signals = 1; });
    CHECK(pipe2(ends, O_NONBLOCK));
    int wrong = 0;
    do wrong += launch_many_blocks();
    while (!input_has_ended(20));
    printf("%d wrong\n", wrong + launch_many_blocks());
    char byte;
    close(ends[1]);
    if (read(ends[0], &byte, 1) != 0) puts("the pipe is held open");
    if (waitpid(-1, nullptr, WNOHANG | __WALL) != -1 || errno != ECHILD) puts("there is a child");
    if (child_signals) puts("SIGCHLD came");
}

// ---- One long block ----

// Each round, every thread takes the value of the thread after it, adding 1. It goes on until the
// host says stop, and a whole number of rotations after that.
__device__ __forceinline__ uint32_t rotate(volatile int *stop, uint32_t *rounds) {
    __shared__ uint32_t cells[THREADS];
    uint32_t value = mix(threadIdx.x), round = 0;
    for (int left = 3; left > 0; left -= __syncthreads_or(*stop) != 0) {
        for (int i = 0; i < THREADS; i++, round++) {
            cells[threadIdx.x] = value;
            __syncthreads();
            value = cells[(threadIdx.x + 1) % THREADS] + 1;
            __syncthreads();
        }
    }
    *rounds = round;
    return value;
}

__device__ __noinline__ uint32_t descend(volatile int *stop, uint32_t *rounds, int depth) {
    if (depth == 0) return rotate(stop, rounds);
    uint32_t kept = mix(depth + threadIdx.x);
    return mix(descend(stop, rounds, depth - 1)) ^ kept;
}

extern "C" __global__ void in_kernel(volatile int *stop, uint32_t *out, int) {
    out[threadIdx.x] = rotate(stop, out + THREADS);
}

extern "C" __global__ void in_function(volatile int *stop, uint32_t *out, int depth) {
    out[threadIdx.x] = descend(stop, out + THREADS, depth);
}

static void long_block(void (*kernel)(volatile int *, uint32_t *, int), int depth, bool stops) {
    volatile int *stop;
    CHECK(cudaMallocHost((void **)&stop, sizeof *stop));
    *stop = 0;
    uint32_t *out = device_zeros<uint32_t>(THREADS + 1);
    kernel<<<1, THREADS>>>(stop, out, depth);
    await_end_of_input();
    *stop = stops;
    if (cudaError_t error = cudaDeviceSynchronize()) {
        puts(cudaGetErrorName(error));
        return;
    }
    std::vector<uint32_t> got = to_host(out, THREADS + 1);
    int wrong = 0;
    for (int t = 0; t < THREADS; t++) {
        uint32_t expected = mix(t) + got[THREADS];
        for (int level = 1; level <= depth; level++) expected = mix(expected) ^ mix(level + t);
        wrong += got[t] != expected;
    }
    printf("%d wrong\n", wrong);
}

// ---- More shapes of block than a kernel has variants ----

extern "C" __global__ void any_shape(uint32_t *out) {
    __shared__ uint32_t cells[1024];
    unsigned count = blockDim.x * blockDim.y * blockDim.z;
    unsigned own = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned lanes = min(32u, count - own / 32 * 32);
    cells[own] = threadIdx.x | threadIdx.y << 10 | threadIdx.z << 20;
    __syncthreads();
    uint32_t mirrored = cells[count - 1 - own];
    out[blockIdx.x * count + own] =
        __shfl_sync(~0u >> (32 - lanes), mirrored, (own % 32 + 1) % lanes) + blockIdx.x;
}

static int launch_shape(dim3 shape) {
    unsigned count = shape.x * shape.y * shape.z;
    uint32_t *out = device_zeros<uint32_t>(2 * count);
    any_shape<<<2, shape>>>(out);
    std::vector<uint32_t> got = to_host(out, 2 * count);
    int wrong = 0;
    for (unsigned i = 0; i < got.size(); i++) {
        unsigned own = i % count, first = own / 32 * 32;
        unsigned from = count - 1 - first - (own % 32 + 1) % std::min(32u, count - first);
        unsigned x = from % shape.x, y = from / shape.x % shape.y, z = from / shape.x / shape.y;
        wrong += got[i] != (x | y << 10 | z << 20) + i / count;
    }
    return wrong;
}

static void shapes() {
    int wrong = 0;
    for (unsigned x = 1; x <= 70; x++) wrong += launch_shape(x);
    for (dim3 shape : {dim3(1024), dim3(1000), dim3(32, 32), dim3(5, 7), dim3(1, 33), dim3(33, 3),
                       dim3(1, 1, 64), dim3(3, 5, 7), dim3(16, 8, 8)})
        wrong += launch_shape(shape);
    printf("%d wrong\n", wrong);
}

// ---- The kernel `answer` of a file of PTX ----

// Prints the first call that fails with its error, or else the number that the kernel stores.
static void answer(const char *path) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    int *out = device_zeros<int>(1);
    void *arguments[] = {&out};
    const char *call = "load";
    cudaError_t error = cudaLibraryLoadFromFile(&library, path, 0, 0, 0, 0, 0, 0);
    if (!error) error = cudaLibraryGetKernel(&kernel, library, "answer");
    if (!error) call = "launch", error = cudaLaunchKernel(kernel, 1, 1, arguments, 0, 0);
    if (!error) call = "wait", error = cudaDeviceSynchronize();
    if (error) {
        printf("%s: %s\n", call, cudaGetErrorName(error));
        return;
    }
    printf("%d\n", to_host(out, 1)[0]);
    await_end_of_input();
    CHECK(cudaLibraryUnload(library));
}

// ---- Ways to end while a kernel is being compiled ----

static void end(const std::string &how) {
    printf("%d wrong\n", launch_many_blocks());
    await_end_of_input();
    if (how == "_exit") _exit(0);
    if (how == "signal") raise(SIGTERM);
    if (how == "reset") CHECK(cudaDeviceReset());
    if (how == "fork") {
        int status = 0;
        if (fork() == 0) exit(0);
        CHECK(wait(&status) < 0 || status != 0);
    }
}

int main(int, char **arguments) {
    std::string part = arguments[1];
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (part == "blocks") blocks();
    if (part == "barriers") long_block(in_kernel, 0, true);
    if (part == "function") long_block(in_function, 0, true);
    if (part == "recursion") long_block(in_function, 5, true);
    if (part == "endless") long_block(in_kernel, 0, false);
    if (part == "two") launch_many_blocks(), long_block(in_kernel, 0, true);
    if (part == "shapes") shapes();
    if (part == "answer") answer(arguments[2]);
    if (part == "end") end(arguments[2]);
    return 0;
}
