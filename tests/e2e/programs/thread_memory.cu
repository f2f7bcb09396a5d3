// A thread's frames and calls, against the same source run on the host, and the ends of local and
// shared memory. The first argument names a part.
#include "expect.cuh"

constexpr int THREADS = 64;

template <unsigned (*work)(unsigned, int)> __global__ void apply(unsigned *out, int n) {
    out[threadIdx.x] = work(threadIdx.x, n);
}

template <unsigned (*work)(unsigned, int)> void expect_as_on_host(int n) {
    unsigned *out = device_zeros<unsigned>(THREADS);
    apply<work><<<1, THREADS>>>(out, n);
    std::vector<unsigned> found = to_host(out, THREADS);
    for (int t = 0; t < THREADS; t++) EXPECT(found[t], work(t, n));
}

// ---- Calls through pointers ----

__host__ __device__ __noinline__ unsigned up(unsigned x) { return x * 3 + 1; }
__host__ __device__ __noinline__ unsigned down(unsigned x) { return x / 2; }
__device__ __noinline__ unsigned never_returns(unsigned x) {
    if (x != 1) __trap();
    asm volatile("exit;");
    return 0;
}
__device__ unsigned (*steps[])(unsigned) = {up, down, never_returns};

__host__ __device__ unsigned call_in_loop(unsigned t, int stop) {
    unsigned x = t;
    for (unsigned i = 0; i < t % 8; i++) {
        if (x % 64 == stop) return 0;
#ifdef __CUDA_ARCH__
        x = steps[x & 1](x);
#else
        x = x & 1 ? down(x) : up(x);
#endif
    }
    return x;
}

void pointer_calls() { expect_as_on_host<call_in_loop>(7); }

// ---- Frames ----

__host__ __device__ __noinline__ unsigned digest(const unsigned *words, int n, size_t alignment) {
    unsigned sum = (size_t)words % alignment;
    for (int i = 0; i < n; i++) sum = sum * 3 + words[i];
    return sum;
}

// nvcc adds offsets to an aligned array's address with `or`.
template <int ALIGNMENT> __host__ __device__ __noinline__ unsigned aligned(unsigned t, int n) {
    alignas(ALIGNMENT) unsigned words[32];
    for (int i = 0; i < 32; i++) words[i] = t + i * i;
    return digest(words, n, ALIGNMENT) + digest(words + 17, n / 4, 4);
}

// The caller's frame ends at an odd place, and is itself aligned only to a word.
template <int ALIGNMENT> __host__ __device__ __noinline__ unsigned nested(unsigned t, int n) {
    unsigned words[5] = {t, 1, 2, 3, 4};
    words[t % 5] = aligned<ALIGNMENT>(t, n) + aligned<ALIGNMENT>(t + 1, n);
    return digest(words, 5, 4) + (t % 4 ? nested<ALIGNMENT>(t - 1, n) : 0);
}

void over_aligned() {
    CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 8 << 10));
    expect_as_on_host<aligned<32>>(32);
    expect_as_on_host<aligned<128>>(32);
    expect_as_on_host<aligned<16384>>(32);
    expect_as_on_host<nested<256>>(32);
}

// An insertion sort whose pointer steps to just below the array.
__host__ __device__ unsigned sorted(unsigned t, int n) {
    unsigned words[32];
    for (int i = 0; i < n; i++) words[i] = (t * 7 + i * 13) % 31;
    for (unsigned *next = words + 1; next < words + n; next++) {
        unsigned value = *next, *at = next - 1;
        for (; at >= words && *at > value; at--) at[1] = *at;
        at[1] = value;
    }
    unsigned sum = 0;
    for (int i = 0; i < n; i++) sum = sum * 3 + words[i];
    return sum;
}

void below_the_base() { expect_as_on_host<sorted>(12); }

// It is too long to be inlined twice.
template <int STEP> __host__ __device__ __noinline__ unsigned large(unsigned t) {
    volatile unsigned char bytes[200000];
    unsigned sum = STEP;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int i = 0; i < 30; i++) {
        bytes[t * i * STEP % sizeof bytes] = i;
        sum = sum * 3 + bytes[t * i * STEP % sizeof bytes];
    }
    return sum;
}

__host__ __device__ unsigned in_turn(unsigned t, int n) {
    return large<91>(t) + large<93>(t) + large<97>(t) + large<91>(n) + large<93>(n) + large<97>(n);
}

void large_frames() { expect_as_on_host<in_turn>(5); }

// ---- Overruns. Each stores at the index that the second argument gives. ----

template <class T> __global__ void local_array(int *out, int index) {
    volatile T items[5] = {};
    items[index] = 1;
    *out = items[0];
}

__global__ void static_shared(int *out, int index) {
    __shared__ volatile int words[32];
    words[index] = 1;
    *out = words[0];
}

__global__ void dynamic_shared(int *out, int index) {
    extern __shared__ volatile int words[];
    words[index] = 1;
    *out = words[0];
}

int main(int argc, char **argv) {
    PART(pointer_calls);
    PART(over_aligned);
    PART(below_the_base);
    PART(large_frames);
    if (argc < 3) return 0;
    int *out = device_zeros<int>(1), index = atoi(argv[2]);
    // An earlier launch with more shared memory must leave none of it behind.
    dynamic_shared<<<1, 1, 48 << 10>>>(out, 0);
    if (!strcmp(argv[1], "local_words")) local_array<int><<<1, 1>>>(out, index);
    if (!strcmp(argv[1], "local_bytes")) local_array<char><<<1, 1>>>(out, index);
    if (!strcmp(argv[1], "static")) static_shared<<<1, 1>>>(out, index);
    if (!strcmp(argv[1], "dynamic")) dynamic_shared<<<1, 1, 100>>>(out, index);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    cudaFree(out);
}
