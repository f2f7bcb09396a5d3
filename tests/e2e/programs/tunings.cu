// Kernels that the compiler's tunings rewrite, against the same arithmetic on the host.
#include "expect.cuh"
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>

#define BOTH __host__ __device__ __forceinline__

template <class T> T *shared_with_host(size_t count) {
    T *p;
    cudaMallocManaged(&p, count * sizeof(T));
    return p;
}

// ---- Few lanes at scattered cells. Each reads two other lanes' cells, and then writes its own. ----

template <class T>
__global__ void mix_cells(T *cells, T *kept, const int *places, unsigned lanes, bool is_linear) {
    __shared__ T s[96];
    int t = threadIdx.x;
    for (int i = t; i < 96; i += 32) s[i] = cells[i];
    int own = places[t], left = places[(t + 31) % 32], right = places[(t + 7) % 32];
    __syncthreads();
    T sum = 0;
    bool is_less = false;
    if (lanes >> t & 1) {
        if (is_linear) {
            T x = s[93 - 2 * t], y = s[91 - 2 * t];
            s[89 - 2 * t] = sum = x + y;
        } else {
            T x = s[left], y = s[right];
            is_less = x < y;
            sum = x + y;
            s[own] = is_less ? sum : x;
            s[own + 32] = y;
        }
    }
    __syncthreads();
    kept[t] = is_less ? sum : sum + 1;
    for (int i = t; i < 96; i += 32) cells[i] = s[i];
}

template <class T> void mix_cells_of() {
    T *cells = shared_with_host<T>(96), *kept = shared_with_host<T>(32), old[96], wanted[96];
    int *places = shared_with_host<int>(32);
    std::mt19937 random(1);
    std::iota(places, places + 32, 0);
    for (unsigned lanes : {1u, 0x80000000u, 0xffu, 0xffffu, 0x1ffffu, 0xaaaaaaaau, 0xffffffffu}) {
        for (bool is_linear : {false, true}) {
            std::shuffle(places, places + 32, random);
            for (int i = 0; i < 96; i++) cells[i] = old[i] = wanted[i] = T(random() % 100);
            mix_cells<<<1, 32>>>(cells, kept, places, lanes, is_linear);
            EXPECT(cudaDeviceSynchronize(), cudaSuccess);
            for (int t = 0; t < 32; t++) {
                T x = old[is_linear ? 93 - 2 * t : places[(t + 31) % 32]];
                T y = old[is_linear ? 91 - 2 * t : places[(t + 7) % 32]];
                bool is_active = lanes >> t & 1;
                EXPECT(kept[t], !is_active ? 1 : !is_linear && x < y ? x + y : x + y + 1);
                if (is_active && is_linear) wanted[89 - 2 * t] = x + y;
                if (is_active && !is_linear) wanted[places[t]] = x < y ? x + y : x, wanted[places[t] + 32] = y;
            }
            for (int i = 0; i < 96; i++) EXPECT(cells[i], wanted[i]);
        }
    }
}

__global__ void add_at_bytes(const int *offsets) {
    __shared__ int s[64];
    int t = threadIdx.x, from = offsets[t], to = offsets[t + 32];
    s[t] = s[t + 32] = t;
    __syncthreads();
    if (t < 5) *(int *)((char *)s + to) += *(int *)((char *)s + from);
    __syncthreads();
    if (s[t] < 0) __trap();
}

void few_lanes() {
    mix_cells_of<uint8_t>(), mix_cells_of<int16_t>(), mix_cells_of<int>(), mix_cells_of<float>();
    mix_cells_of<int64_t>(), mix_cells_of<double>();
    int *offsets = shared_with_host<int>(64);
    for (int i = 0; i < 64; i++) offsets[i] = 4 * i;
    offsets[9] += 2; // of an idle lane
    add_at_bytes<<<1, 32>>>(offsets);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    offsets[3] += 2;
    add_at_bytes<<<1, 32>>>(offsets);
    EXPECT(cudaDeviceSynchronize(), cudaErrorMisalignedAddress);
}

// ---- Threads that go their own ways ----

BOTH int wander(unsigned seed) {
    signed char trail[16] = {};
    int steps = 0;
    for (int depth = 0; depth >= 0 && steps < 400; steps++) {
        seed = seed * 1664525 + 1013904223;
        if (++trail[depth] > 3) trail[depth--] = 0;
        else if (seed >> 30 == 0 && depth < 15) depth++;
    }
    return steps;
}

// Through equal pointers, each lane reads what its neighbour is about to replace.
__global__ void wander_from_neighbour(const int *in, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = wander(in[i ^ 1]);
}

void launch_wanderers(bool in_place) {
    enum { COUNT = 1 << 14, LAUNCHES = 200 };
    int *in = shared_with_host<int>(COUNT), *out = in_place ? in : shared_with_host<int>(COUNT);
    std::vector<int> wanted(COUNT);
    for (int i = 0; i < COUNT; i++) wanted[i] = wander((i ^ 1) * 40503);
    for (int launch = 0; launch < LAUNCHES; launch++) {
        std::fill_n(out, COUNT, 0);
        for (int i = 0; i < COUNT; i++) in[i] = i * 40503;
        wander_from_neighbour<<<COUNT / 64, 64>>>(in, out);
        EXPECT(cudaDeviceSynchronize(), cudaSuccess);
        EXPECT(std::equal(wanted.begin(), wanted.end(), out), true);
    }
}

void own_ways() { launch_wanderers(false); }
void own_ways_in_place() { launch_wanderers(true); }

// ---- Fields that are updated one after another. nvcc must not see that one is read back. ----

template <int FROM, int TO> BOTH void update(int *record) {
#ifdef __CUDA_ARCH__
    asm volatile("{.reg .b32 x; ld.global.u32 x, [%0+%1]; mad.lo.s32 x, x, 3, 1; st.global.u32 [%0+%2], x;}"
                 :: "l"(record), "n"(4 * FROM), "n"(4 * TO));
#else
    record[TO] = record[FROM] * 3 + 1;
#endif
}

BOTH void update_all(int *r) {
    update<0, 0>(r), update<1, 1>(r), update<2, 3>(r), update<3, 2>(r), update<4, 6>(r);
    update<5, 5>(r), update<6, 7>(r), update<7, 4>(r);
}

__global__ void update_records(int *records) { update_all(records + 8 * threadIdx.x); }

void fields() {
    int *records = shared_with_host<int>(8 * 64), wanted[8 * 64];
    for (int i = 0; i < 8 * 64; i++) records[i] = wanted[i] = i;
    for (int t = 0; t < 64; t++) update_all(wanted + 8 * t);
    update_records<<<1, 64>>>(records);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < 8 * 64; i++) EXPECT(records[i], wanted[i]);
}

// ---- Strides that come as parameters ----

template <class T>
__global__ void copy_strided(const T *in, T *out, int width, int from, int to, int pitch) {
    int x = threadIdx.x, y = threadIdx.y;
    if (x < width) out[y * pitch + x * to] = in[y * pitch + x * from];
}

template <class T> void copy_strided_of() {
    enum { COUNT = 1024, MIDDLE = 200, PITCH = 150 };
    T *in = shared_with_host<T>(COUNT), *out = shared_with_host<T>(COUNT), wanted[COUNT];
    for (unsigned block : {64, 16}) for (int width : {64, 11, 1}) for (int from : {1, 2, 0, -1}) for (int to : {1, 2, -1}) {
        for (int i = 0; i < COUNT; i++) memset(in + i, i % 251, sizeof(T)), out[i] = wanted[i] = T{};
        for (int y = 0; y < 4; y++)
            for (int x = 0; x < std::min<int>(width, block); x++)
                wanted[MIDDLE + y * PITCH + x * to] = in[MIDDLE + y * PITCH + x * from];
        copy_strided<<<1, dim3(block, 4)>>>(in + MIDDLE, out + MIDDLE, width, from, to, PITCH);
        EXPECT(cudaDeviceSynchronize(), cudaSuccess);
        EXPECT(memcmp(out, wanted, sizeof wanted), 0);
    }
}

void strides() { copy_strided_of<uint8_t>(), copy_strided_of<int>(), copy_strided_of<double>(), copy_strided_of<int4>(); }

// ---- Signed division of a counter, which is cheaper if that cannot be negative ----

template <int FIRST, int STEP> BOTH int sum_quotients(int t) {
    int sum = 0;
#pragma unroll 1
    for (int i = t + FIRST; i < 1000; i = unsigned(i) + unsigned(STEP)) sum += i / 16 % 7 + (i >> 31);
    return sum;
}

template <int FIRST, int STEP> __global__ void divide_counter(int *sums) {
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    sums[t] = sum_quotients<FIRST, STEP>(t);
}

template <int FIRST, int STEP> void counter_from() {
    int *sums = shared_with_host<int>(100);
    divide_counter<FIRST, STEP><<<1, dim3(10, 10)>>>(sums);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int t = 0; t < 100; t++) EXPECT(sums[t], (sum_quotients<FIRST, STEP>(t)));
}

void counters() { counter_from<0, 100>(), counter_from<-50, 100>(), counter_from<0, -0x10000001>(); }

// ---- Sums in shared memory, by all lanes and by some ----

__global__ void count_keys(const uint8_t *keys, int count, unsigned *bins) {
    __shared__ unsigned s[64];
    s[threadIdx.x] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += 64)
        if (keys[i] < 200) atomicAdd(&s[keys[i] % 64], keys[i]);
    __syncthreads();
    bins[threadIdx.x] = s[threadIdx.x];
}

void histogram() {
    enum { COUNT = 1000 };
    uint8_t *keys = shared_with_host<uint8_t>(COUNT);
    unsigned *bins = shared_with_host<unsigned>(64), wanted[64] = {};
    for (int i = 0; i < COUNT; i++) keys[i] = i < COUNT / 2 ? i * i % 23 : i * 37;
    for (int i = 0; i < COUNT; i++) wanted[keys[i] % 64] += keys[i] < 200 ? keys[i] : 0;
    count_keys<<<1, 64>>>(keys, COUNT, bins);
    EXPECT(cudaDeviceSynchronize(), cudaSuccess);
    for (int i = 0; i < 64; i++) EXPECT(bins[i], wanted[i]);
}

int main(int argc, char **argv) {
    PART(few_lanes);
    PART(own_ways);
    PART(own_ways_in_place);
    PART(fields);
    PART(strides);
    PART(counters);
    PART(histogram);
}
