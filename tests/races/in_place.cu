// A launch's output lies on an input that other blocks read. Each such launch is compared with one
// whose output lies apart. The kernels in the namespace `clean` have no race when they run in
// place.
#include "common.cuh"
#include <cuda.h>

constexpr int SIZE = 512, ITEMS = SIZE * 8;

// Takes long enough for all blocks of a card to have read, and changes nothing, since `one` is 1.
__device__ float work(float value, float one)
{
#pragma unroll 1
    for (int stage = 0; stage < 4000; stage++)
        value *= one;
    return value;
}

__device__ float block_sum(float sum)
{
    __shared__ float sums[32];
    for (int apart = 16; apart; apart /= 2)
        sum += __shfl_xor_sync(~0u, sum, apart);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (int warp = 0; warp < blockDim.x / 32; warp++)
        sum += sums[warp];
    return sum;
}

__device__ float dot(const float *x, int row, int first, int step, int n)
{
    float sum = 0;
    for (int column = first; column < n; column += step)
        sum += mix(row + column) % 3 * x[column];
    return sum;
}

__global__ void row_per_block(const float *__restrict__ x, float *__restrict__ y, int n, float one)
{
    float sum = block_sum(dot(x, blockIdx.x, threadIdx.x, blockDim.x, n));
    if (threadIdx.x == 0)
        y[blockIdx.x] = work(sum, one);
}

__global__ void row_per_thread(const float *x, float *y, int n, float one)
{
    int row = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    y[row] = work(dot(x, row, 0, 1, n), one);
}

__global__ void stencil(const float *x, float *y, int n, float one)
{
    int i = thread_id();
    if (i < n)
        y[i] = work((i > 0 ? x[i - 1] : 0) + (i + 1 < n ? x[i + 1] : 0), one);
}

__global__ void reversal(const float *x, float *y, int n, float one)
{
    y[thread_id()] = work(x[n - 1 - thread_id()], one);
}

__global__ void transposition(const float *x, float *y, int n, float one)
{
    int column = thread_id(), row = blockIdx.y * blockDim.y + threadIdx.y;
    y[column * n + row] = work(x[row * n + column], one);
}

struct Operands {
    int n;
    float one;
    const float *x;
    float *y;
};

__device__ __noinline__ void put(float *y, int index, float value)
{
    y[index] = value;
}

__global__ void in_struct(Operands o)
{
    put(o.y, thread_id(), work(dot(o.x, thread_id(), 0, 1, o.n), o.one));
}

// This is no race: each block reads the first item only once the block before it has written it.
__global__ void chain(const float *x, float *y, int *turn)
{
    Watchdog watchdog;
    while (atomicAdd(turn, 0) != blockIdx.x)
        watchdog.check();
    __threadfence();
    y[blockIdx.x] = x[0] + x[blockIdx.x ? blockIdx.x - 1 : 0];
    __threadfence();
    atomicAdd(turn, 1);
}

namespace clean
{
__global__ void add(const float *x, float *y, int n, float)
{
    for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x)
        y[i] += x[i];
}

__global__ void less_row_sum(const float *x, float *y, int n, float)
{
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        sum += x[blockIdx.x * n + i];
    sum = block_sum(sum);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        y[blockIdx.x * n + i] = x[blockIdx.x * n + i] - sum;
}
} // namespace clean

const std::vector<float> input = random_values<float>(ITEMS, 4);

template <class Launch> void compare(const char *name, Launch launch)
{
    float *x = to_device(input), *y = to_device(input);
    launch(x, y);
    std::vector<float> apart = to_host(y, ITEMS);
    launch(x, x);
    std::vector<float> values = to_host(x, ITEMS);
    printf("%s apart, ", values == apart ? "as" : "unlike");
    report(name, values);
}

using Kernel = void(const float *, float *, int, float);

void compare(const char *name, Kernel *kernel, dim3 grid, dim3 block, int n)
{
    compare(name, [=](float *x, float *y) { kernel<<<grid, block>>>(x, y, n, 1); });
}

// The graph is made with the output apart, and learns of the overlap from an update.
void launch_graph(float *x, float *y)
{
    static cudaGraphExec_t exec;
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    row_per_block<<<SIZE, 64, 0, cudaStreamPerThread>>>(x, y, SIZE, 1);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(exec ? cudaGraphExecUpdate(exec, graph, &result) : cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphLaunch(exec, cudaStreamPerThread));
}

void launch_by_driver(float *x, float *y)
{
    decltype(&cuLaunchKernel) launch;
    cudaFunction_t function;
    CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", (void **)&launch, 12000, 0));
    CHECK(cudaGetFuncBySymbol(&function, (void *)in_struct));
    Operands operands = {SIZE, 1, x, y};
    void *arguments[] = {&operands};
    CHECK(launch(function, SIZE / 64, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
}

int main()
{
    compare("a row for each block", row_per_block, SIZE, 64, SIZE);
    compare("a row for each thread", row_per_thread, SIZE / 128, 128, SIZE);
    compare("blocks along y", row_per_thread, dim3(1, SIZE / 128), 128, SIZE);
    compare("one block", row_per_thread, 1, 128, SIZE);
    compare("stencil", stencil, ITEMS / 128, 128, ITEMS - 5);
    compare("reversal", reversal, ITEMS / 256, 256, ITEMS);
    compare("transposition", transposition, dim3(4, 4), dim3(16, 16), 64);
    compare("struct", [](float *x, float *y) { in_struct<<<SIZE / 64, 64>>>({SIZE, 1, x, y}); });
    compare("graph", launch_graph);
    compare("driver", launch_by_driver);
    compare("clean sum", clean::add, 4, 128, ITEMS);
    compare("clean rows", clean::less_row_sum, ITEMS / SIZE, 128, SIZE);

    float *x = to_device(std::vector<float>(ITEMS, 1));
    chain<<<16, 1>>>(x, x, device_zeros<int>(1));
    report("chain", x, 16);
}
