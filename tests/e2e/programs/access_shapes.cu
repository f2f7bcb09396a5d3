// Runs each way in which the compiler turns a warp's access into vector code, and the same source on
// the host. Prints the cases whose memory differs afterwards, and a count.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int BYTES = 1 << 17, MIDDLE = BYTES / 2;
#define BOTH __host__ __device__ __forceinline__

struct Thread {
    int x, y, width, block;
    BOTH int linear() const { return y * width + x; }
};

template <class T, int Stride> struct Strided {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int i = (t.block * 192 + t.y * 40 + t.x + shift) * Stride;
        ((T *)out)[t.block * 192 + t.linear()] = ((const T *)in)[i];
        ((T *)(out - MIDDLE / 2))[Stride ? i : t.block * 192 + t.y] = ((const T *)in)[Stride ? t.x : 1];
    }
};

struct Pixel { uint8_t r, g, b; };
struct Particle { float f[7]; };

// The index is usually, but not always, contiguous.
template <class T> struct Clamped {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int i = t.block * 192 + t.linear();
        ((T *)out)[i] = ((const T *)in)[max(min(i + shift - 9, 300), 0)];
    }
};

// Whole warps often, but not always, read one row's value.
template <class T> struct ByRow {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int i = t.block * 192 + t.linear();
        ((T *)out)[i] = ((const T *)in)[i / (shift * 15)];
    }
};

template <class T, int Count> struct Fields { T f[Count]; };

// Structures are fetched from anywhere, and put anywhere.
template <class T> struct Permuted {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int i = t.block * 192 + t.linear();
        ((T *)out)[i * 7 % 389] = ((const T *)in)[i * i % 101 - shift];
    }
};

// Some fields are read and others written, out of order and with a store between that overlaps.
template <class T> struct SomeFields {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int i = t.block * 192 + t.linear();
        const T *from = (const T *)in + 6 * i;
        T *to = (T *)out + 6 * i, a = from[3], b = from[0], c = from[5];
        to[1] = a;
        ((T *)out)[6 * i + shift - 1] = b;
        to[2] = c, to[4] = b, to[0] = c ^ a;
    }
};

// Lanes go round different numbers of times and gather on each turn, which makes them run in turn.
struct SparseRows {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        const unsigned *words = (const unsigned *)in;
        unsigned i = t.block * 192 + t.linear(), sum = t.y, first = words[i] % 512, end = first + words[i] % 23;
        for (unsigned j = first; j < end; j++)
            sum += words[j + 600] * words[(uint8_t)in[j]];
        ((unsigned *)out)[i] = sum;
    }
};

// Lane 0's index wraps below zero.
struct Wrapping {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        unsigned i = t.x - (unsigned)shift;
        if (t.x >= shift)
            ((int *)out)[t.block * 192 + t.linear()] = ((const int *)in)[i];
    }
};

template <class T> struct Local {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        T own[12];
#pragma unroll 1
        for (int k = 0; k < 12; k++)
            own[(k + shift) % 12] = ((const T *)in)[t.linear() + k];
        ((T *)out)[t.block * 192 + t.linear()] = own[t.x % 12];
    }
};

struct Alloca {
    static __host__ __device__ __noinline__ int sum(const int *in, int count, int depth) {
        int *own = (int *)alloca(count * sizeof(int));
        for (int k = 0; k < count; k++)
            own[k] = in[k] & 0xffff;
        return (depth ? sum(in + 1, count, depth - 1) : 0) + own[count / 2];
    }
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int total = 0;
#pragma unroll 1
        for (int k = 0; k < 100; k++)
            total += sum((const int *)in + k, 1 + t.x % 7, shift & 1);
        ((int *)out)[t.block * 192 + t.linear()] = total;
    }
};

// As clang writes it with -fcuda-short-ptr.
struct ShortPointer {
    static BOTH void run(Thread t, const char *in, char *out, int) {
        int x = ((const int *)in)[t.x];
#ifdef __CUDA_ARCH__
        asm volatile("{ .local .b32 a[4]; .reg .u32 s; .reg .u64 g; mov.u32 s, a;"
                     "st.local.u32 [s+4], %0; cvt.u64.u32 g, s; cvta.local.u64 g, g;"
                     "ld.u32 %0, [g+4]; }" : "+r"(x));
#endif
        ((int *)out)[t.block * 192 + t.linear()] = x;
    }
};

// So long that the loops over warps and blocks call it.
struct Long {
    static BOTH void run(Thread t, const char *in, char *out, int shift) {
        int i = t.block * 192 + t.linear();
        unsigned x = ((const unsigned *)in)[i];
#pragma unroll
        for (int step = 0; step < 400; step++)
            x = (x ^ x >> (step % 13 + 1)) * (2 * step + 3) + shift;
        ((unsigned *)out)[i] = x;
    }
};

template <class Case> __global__ void kernel(const char *in, char *out, int shift, uint32_t lanes) {
    Thread t = {(int)threadIdx.x, (int)threadIdx.y, (int)blockDim.x, (int)blockIdx.x};
    if (lanes >> (t.linear() & 31) & 1)
        Case::run(t, in, out, shift);
}

static char *in, *out;
static int passed;

template <class Case> void check(const char *name) {
    static std::vector<char> want(BYTES);
    for (dim3 block : {dim3(64), dim3(16, 4), dim3(8, 3)}) {
        for (uint32_t lanes : {0xffffffffu, 0x7ffe00ffu}) {
            memset(out, 0, BYTES);
            memset(want.data(), 0, BYTES);
            kernel<Case><<<2, block>>>(in + MIDDLE, out + MIDDLE, 3, lanes);
            for (int i = 0, threads = block.x * block.y; i < 2 * threads; i++) {
                Thread t = {i % (int)block.x, i % threads / (int)block.x, (int)block.x, i / threads};
                if (lanes >> (t.linear() & 31) & 1)
                    Case::run(t, in + MIDDLE, want.data() + MIDDLE, 3);
            }
            if (cudaDeviceSynchronize() == cudaSuccess && memcmp(out, want.data(), BYTES) == 0)
                passed++;
            else
                printf("%s differs in blocks of %ux%u with lanes %x\n", name, block.x, block.y, lanes);
        }
    }
}
#define CHECK(...) check<__VA_ARGS__>(#__VA_ARGS__)

int main() {
    cudaMallocManaged(&in, BYTES);
    cudaMallocManaged(&out, BYTES);
    for (uint32_t i = 0; i < BYTES; i++)
        in[i] = (char)(i * 2654435761u >> 13);
    CHECK(Strided<int, 0>), CHECK(Strided<int, 1>), CHECK(Strided<int, -1>), CHECK(Strided<int, 2>);
    CHECK(Strided<int, -3>), CHECK(Strided<int, 8>), CHECK(Strided<int, 11>);
    CHECK(Strided<uint8_t, 1>), CHECK(Strided<uint8_t, -2>), CHECK(Strided<uint16_t, 3>);
    CHECK(Strided<double, 1>), CHECK(Strided<double, 3>), CHECK(Strided<uchar4, 1>);
    CHECK(Strided<ushort4, -1>), CHECK(Strided<int2, 2>), CHECK(Strided<int4, 1>);
    CHECK(Strided<int4, -1>), CHECK(Strided<int4, 3>), CHECK(Strided<int4, 0>);
    CHECK(Strided<Pixel, 1>), CHECK(Strided<Pixel, -2>), CHECK(Strided<int3, 1>);
    CHECK(Strided<Particle, 1>), CHECK(Strided<Particle, -2>);
    CHECK(Clamped<int>), CHECK(Clamped<uint8_t>), CHECK(Clamped<int4>), CHECK(Clamped<int3>), CHECK(Wrapping);
    CHECK(Local<uint8_t>), CHECK(Local<ushort4>), CHECK(Local<double>), CHECK(Local<int4>);
    CHECK(ByRow<int>), CHECK(ByRow<int4>), CHECK(Alloca), CHECK(ShortPointer);
    CHECK(Permuted<int>), CHECK(Permuted<double>), CHECK(Permuted<int2>), CHECK(Permuted<int3>);
    CHECK(Permuted<Particle>), CHECK(Permuted<double2>), CHECK(Permuted<Fields<double, 3>>);
    CHECK(Strided<Fields<uint8_t, 4>, 1>), CHECK(Strided<Fields<uint16_t, 3>, 1>);
    CHECK(SomeFields<int>), CHECK(SomeFields<int64_t>), CHECK(SparseRows), CHECK(Long);
    printf("%d passed\n", passed);
}
