// Threads read neighbours' shared cells and then write their own, with one barrier a round.
// Each racy kernel is compared with itself run with a second barrier. The kernels in the namespace
// `clean` have no race.
#include "common.cuh"

constexpr int BLOCKS = 4, ROUNDS = 12, MOST = 512;

// Takes long enough for all warps of a card to have read, and changes nothing, since `one` is 1.
template <bool SAFE> __device__ __forceinline__ float work(float value, float one)
{
#pragma unroll
    for (int stage = 0; stage < 96; stage++)
        value *= one;
    if (SAFE)
        __syncthreads();
    return value;
}

struct Line {
    float *cell;
    int t, size;
};

struct Leftward {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        l.cell[l.t] = work<SAFE>(l.t ? l.cell[l.t - 1] : 0, one);
    }
};

struct Rightward {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        l.cell[l.t] = work<SAFE>(l.cell[(l.t + 1) % l.size], one);
    }
};

struct Reversal {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        l.cell[l.t] = work<SAFE>(l.cell[l.size - 1 - l.t] + 1, one);
    }
};

// Only its sixth round crosses between warps.
struct Butterfly {
    template <bool SAFE> __device__ static void round(Line l, int n, float one)
    {
        l.cell[l.t] = work<SAFE>(l.cell[l.t ^ (1 << n % 6)] + n, one);
    }
};

struct Interior {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        bool inside = l.t > 0 && l.t < l.size - 1;
        float value = work<SAFE>(inside ? l.cell[l.t - 1] - l.cell[l.t + 1] : 0, one);
        if (inside)
            l.cell[l.t] = value;
    }
};

// The first warp skips the first store, and must not get to the second before the others have read.
struct TwoGuards {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        float *second = l.cell + MOST;
        float value = work<SAFE>(l.t >= 32 ? l.cell[l.t - 32] : 0, one);
        if (l.t >= 32)
            l.cell[l.t] = value;
        second[l.t] = work<SAFE>(second[(l.t + l.size - 32) % l.size] + value, one);
    }
};

struct ByTable {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        l.cell[l.t] = work<SAFE>(l.cell[(int)l.cell[MOST + l.t]], one);
    }
};

__device__ __noinline__ float read_cell(const float *cell, int index)
{
    return cell[index];
}
__device__ __noinline__ void write_cell(float *cell, int index, float x)
{
    cell[index] = x;
}

struct InCallees {
    template <bool SAFE> __device__ static void round(Line l, int, float one)
    {
        write_cell(l.cell, l.t, work<SAFE>(read_cell(l.cell, l.t ? l.t - 1 : 0), one));
    }
};

// A numbered barrier, and an exit of half the block, take it off the usual path.
struct AfterExits {
    template <bool SAFE> __device__ static void round(Line l, int n, float one)
    {
        asm volatile("bar.sync 1;" ::: "memory");
        if (n == ROUNDS / 2 && l.t / 32 % 2 == 0)
            asm volatile("exit;");
        l.cell[l.t] = work<SAFE>(l.cell[(l.t + l.size - 64) % l.size] + 1, one);
    }
};

template <class Step, bool SAFE> __global__ void rounds(float *out, int count, float one)
{
    __shared__ float cell[2 * MOST];
    int t = threadIdx.x, size = blockDim.x;
    cell[t] = mix(t) % 16;
    cell[MOST + t] = mix(t + 1) % size;
    __syncthreads();
    for (int n = 0; n < count; n++) {
        Step::template round<SAFE>({cell, t, size}, n, one);
        __syncthreads();
    }
    out[thread_id()] = cell[t] + cell[MOST + t];
}

template <bool SAFE> __global__ void plane(float *out, int count, float one)
{
    __shared__ float cell[18][18];
    int x = threadIdx.x + 1, y = threadIdx.y + 1, t = threadIdx.y * 16 + threadIdx.x;
    for (int i = t; i < 18 * 18; i += 256)
        cell[i / 18][i % 18] = mix(i) % 4;
    __syncthreads();
    for (int n = 0; n < count; n++) {
        float sum = cell[y - 1][x] - cell[y + 1][x] + cell[y][x - 1] - cell[y][x + 1];
        cell[y][x] = work<SAFE>(sum, one);
        __syncthreads();
    }
    out[blockIdx.x * 256 + t] = cell[y][x];
}

// The distance and the size are parameters, and the memory is dynamic.
template <bool SAFE> __global__ void rotation(float *out, int distance, int size, float one)
{
    extern __shared__ float ring[];
    int t = threadIdx.x;
    ring[t] = t;
    __syncthreads();
    float value = work<SAFE>(t < size ? ring[(t + distance) % size] : 0, one);
    if (t < size)
        ring[t] = value;
    __syncthreads();
    out[thread_id()] = ring[t];
}

namespace clean
{
__global__ void tree(float *out, int, float)
{
    extern __shared__ float sums[];
    int t = threadIdx.x;
    sums[t] = t;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half)
            sums[t] += sums[t + half];
        __syncthreads();
    }
    out[thread_id()] = sums[0];
}

__global__ void interleaved_tree(float *out, int size, float)
{
    extern __shared__ float sums[];
    int t = threadIdx.x;
    sums[t] = t;
    __syncthreads();
    for (int apart = 1; apart < size; apart *= 2) {
        if (t % (2 * apart) == 0)
            sums[t] += sums[t + apart];
        __syncthreads();
    }
    out[thread_id()] = sums[0];
}

__global__ void scan_between_buffers(float *out, int size, float)
{
    extern __shared__ float sums[];
    int t = threadIdx.x, to = 0;
    sums[t] = t;
    __syncthreads();
    for (int apart = 1; apart < size; apart *= 2) {
        const float *from = sums + to * size;
        to = 1 - to;
        sums[to * size + t] = from[t] + (t >= apart ? from[t - apart] : 0);
        __syncthreads();
    }
    out[thread_id()] = sums[to * size + t];
}

__global__ void bitonic_sort(float *out, int size, float)
{
    extern __shared__ float keys[];
    int t = threadIdx.x;
    keys[t] = mix(t) % 1000;
    __syncthreads();
    for (int length = 2; length <= size; length *= 2) {
        for (int apart = length / 2; apart > 0; apart /= 2) {
            int other = t ^ apart;
            if (other > t && (keys[t] > keys[other]) == !(t & length)) {
                float key = keys[t];
                keys[t] = keys[other];
                keys[other] = key;
            }
            __syncthreads();
        }
    }
    out[thread_id()] = keys[t];
}
} // namespace clean

template <class... Args>
std::vector<float> outcome(void (*kernel)(float *, Args...), dim3 block, Args... args)
{
    size_t count = BLOCKS * block.x * block.y;
    float *out = device_zeros<float>(count);
    kernel<<<BLOCKS, block, 2 * MOST * sizeof(float)>>>(out, args...);
    return to_host(out, count);
}

template <class... Args>
void compare(const char *name, void (*racy)(float *, Args...), void (*safe)(float *, Args...),
             dim3 block, Args... args)
{
    std::vector<float> values = outcome(racy, block, args...);
    bool same = values == outcome(safe, block, args...);
    printf("%s with a second barrier, ", same ? "as" : "unlike");
    report(name, values);
}

template <class Step> void compare_rounds(const char *name, int threads)
{
    compare(name, rounds<Step, false>, rounds<Step, true>, threads, ROUNDS, 1.0f);
}

int main()
{
    compare_rounds<Leftward>("leftward", 64);
    compare_rounds<Rightward>("rightward", 100);
    compare_rounds<Reversal>("reversal", 128);
    compare_rounds<Butterfly>("butterfly", 128);
    compare_rounds<Interior>("interior", 512);
    compare_rounds<TwoGuards>("two guards", 96);
    compare_rounds<ByTable>("by a table", 128);
    compare_rounds<InCallees>("in callees", 96);
    compare_rounds<AfterExits>("after exits", 128);
    compare("plane", plane<false>, plane<true>, dim3(16, 16), ROUNDS, 1.0f);
    compare("rotation", rotation<false>, rotation<true>, 128, 77, 120, 1.0f);
    for (auto kernel :
         {clean::tree, clean::interleaved_tree, clean::scan_between_buffers, clean::bitonic_sort})
        report("clean", outcome(kernel, 256, 256, 1.0f));
}
