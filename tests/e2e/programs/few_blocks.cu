// Grids of so few blocks that workers share a block's warps, or take turns at a block. Each thread
// must still run just once.
#include "common.cuh"

constexpr int ROUNDS = 300, LENGTH = 100003;

__host__ __device__ uint32_t walk(uint32_t x, int rounds) {
    uint32_t cells[8] = {};
    for (int i = 0; i < rounds + int(x % 5); i++) cells[mix(x + i) % 8] += i;
    return cells[x % 8] + 1;
}

__global__ void own_loop(uint32_t *out, unsigned long long *total, int rounds) {
    uint32_t block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    uint32_t id = (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[id] += walk(id, rounds);
    atomicAdd(total, id);
}

__host__ __device__ uint32_t stir(uint32_t x) {
    for (int i = 0; i < 16; i++) x = mix(x);
    return x;
}

__global__ void grid_stride(uint32_t *out, int n) {
    for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x) out[i] += stir(i);
}

// Each worker has shared memory of its own, so this would miscount if its blocks were divided.
__global__ void shared_counter(uint32_t *out, int rounds) {
    __shared__ uint32_t count;
    if (threadIdx.x == 0) count = 0;
    uint32_t one = walk(threadIdx.x, rounds) != 0;
    if (atomicAdd(&count, one) == blockDim.x - 1) out[blockIdx.x] += blockDim.x;
}

// Its blocks change workers with their shared memory, local memory and registers. They differ in
// length, so time slices do not fit all. A `named` barrier gives each warp a stack.
constexpr int TILE = 96;

template <bool named> __global__ void tiled(uint32_t *out, int tiles) {
    __shared__ uint32_t tile[TILE];
    uint32_t sums[4] = {};
    for (int t = 0; t < tiles + blockIdx.x % 3; t++) {
        tile[threadIdx.x] = mix(blockIdx.x + t) * threadIdx.x;
        __syncthreads();
        for (int j = 0; j < TILE; j++) sums[tile[j] % 4] += stir(tile[j] + threadIdx.x);
        __syncthreads();
    }
    if (named && threadIdx.x < 64) asm volatile("bar.sync 1, 64;");
    out[thread_id()] += sums[threadIdx.x % 4];
}

static uint32_t tiled_on_host(uint32_t id, int tiles) {
    uint32_t block = id / TILE, thread = id % TILE, sum = 0;
    for (int t = 0; t < tiles + int(block % 3); t++)
        for (uint32_t j = 0; j < TILE; j++)
            if (uint32_t cell = mix(block + t) * j; cell % 4 == thread % 4)
                sum += stir(cell + thread);
    return sum;
}

// Only a kernel that is known to take a while is cut, so each is launched more than once.
constexpr uint32_t LAUNCHES = 3;

template <class Launch, class Want> static int count_wrong(size_t n, Launch launch, Want want) {
    uint32_t *out = device_zeros<uint32_t>(n);
    for (uint32_t i = 0; i < LAUNCHES; i++) launch(out);
    std::vector<uint32_t> got = to_host(out, n);
    CHECK(cudaFree(out));
    int wrong = 0;
    for (size_t i = 0; i < n; i++) wrong += got[i] != LAUNCHES * want(i);
    return wrong;
}

int main() {
    int wrong = 0;
    for (dim3 grid : {dim3(1), dim3(3), dim3(3, 2, 2)}) {
        for (dim3 block : {dim3(33), dim3(20, 11), dim3(1024)}) {
            size_t n = grid.x * grid.y * grid.z * block.x * block.y;
            auto *total = device_zeros<unsigned long long>(1);
            wrong += count_wrong(
                n, [&](uint32_t *out) { own_loop<<<grid, block>>>(out, total, ROUNDS); },
                [](uint32_t i) { return walk(i, ROUNDS); });
            wrong += to_host(total, 1)[0] != LAUNCHES * n * (n - 1) / 2;
        }
    }
    for (int blocks : {1, 3, 7}) {
        constexpr int THREADS = 224;
        wrong += count_wrong(
            LENGTH, [&](uint32_t *out) { grid_stride<<<blocks, THREADS>>>(out, LENGTH); }, stir);
        wrong += count_wrong(
            blocks, [&](uint32_t *out) { shared_counter<<<blocks, THREADS>>>(out, ROUNDS); },
            [](uint32_t) { return THREADS; });
    }
    for (int blocks : {3, 7, 24}) {
        constexpr int TILES = 6;
        for (auto kernel : {tiled<false>, tiled<true>})
            wrong += count_wrong(
                blocks * TILE, [&](uint32_t *out) { kernel<<<blocks, TILE>>>(out, TILES); },
                [](uint32_t i) { return tiled_on_host(i, TILES); });
    }
    printf("%d wrong\n", wrong);
}
