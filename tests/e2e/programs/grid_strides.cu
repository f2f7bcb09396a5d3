// Grid-stride loops, at which a block's warps take turns, against the same source on the host.
// Prints the cases whose memory differs afterwards, and a count.
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int WORDS = 1 << 16, OWN = WORDS / 2;  // from OWN on, each thread has a word
#define CASE(name) \
    struct name { static __host__ __device__ __forceinline__ void run(int, int, int, const unsigned *, unsigned *); }; \
    __host__ __device__ __forceinline__ void name::run(int self, int step, int n, const unsigned *in, unsigned *out)

CASE(InPlace) {
    for (int i = self; i < n; i += step) out[i] = 3 * out[i] + in[i];
}

// nvcc unrolls this one, after a loop for the remainder.
CASE(Sum) {
    unsigned sum = self;
    for (int i = self; i < n; i += step) sum = 5 * sum + in[i];
    out[OWN + self] = sum;
}

CASE(WideIndex) {
    for (size_t i = self; i < (size_t)n / 4; i += step) ((uint4 *)out)[i] = ((const uint4 *)in)[i + 1];
}

// What was loaded, computed or tested before the loop is used inside it and after it.
CASE(Carried) {
    unsigned own = in[self], shared = in[self / 32];
    unsigned long long wide = own * 0x123456789ull;
    bool odd = own & 1;
    out[OWN + self]++;
    for (int i = self; i < n; i += step) out[i] = odd ? in[i] + own : (wide += in[i] ^ shared) >> 20;
    out[OWN + self] += odd ? shared : wide >> 30;
}

// Lanes leave by different exits, which most warps reach only after several turns.
CASE(Exits) {
    int i = self;
    for (; i < n; i += step) {
        if (in[i] % 199 == 0) break;
        if (in[i] % 211 == 0) return;
        if (in[i] & 4) out[i] = i;
    }
    out[OWN + self] = i;
}

// Some warps skip the loop, and some enter it with lanes waiting behind.
CASE(Skipped) {
    unsigned last = in[self];
    if (self % 96 > 40)
        for (int i = self; i < n; i += step) out[i] = last += in[i];
    out[OWN + self] = last;
}

CASE(TwoLoops) {
    unsigned most = 0;
    for (int i = self; i < n; i += step) most = max(most, in[i]);
    for (int i = self; i < n; i += step) out[i] = most - in[i] + out[i];
}

// All lanes go round equally often, so the loop keeps its mask.
CASE(EvenTurns) {
    unsigned sum = 1;
    if (self % 128 < 100)
        for (int base = 0; base + step <= n; base += step) out[base + self] = sum += in[base + self];
    out[OWN + self] = sum;
}

CASE(Backwards) {
    for (int i = n - 1 - self; i >= 0; i -= step) out[i] += in[i] + self;
}

template <class Case> __global__ void kernel(int n, const unsigned *in, unsigned *out) {
    int threads = blockDim.x * blockDim.y;
    Case::run(blockIdx.x * threads + threadIdx.y * blockDim.x + threadIdx.x, gridDim.x * threads, n, in, out);
}

static unsigned *in, *out;
static int passed;

template <class Case> void check(const char *name) {
    for (dim3 block : {dim3(128), dim3(100), dim3(32, 32)})
        for (int blocks : {1, 3})
            for (int n : {0, 90, 3072, 29999}) {
                std::vector<unsigned> want(in, in + WORDS);
                memcpy(out, in, WORDS * sizeof *in);
                kernel<Case><<<blocks, block>>>(n, in, out);
                for (int self = 0, step = blocks * block.x * block.y; self < step; self++)
                    Case::run(self, step, n, in, want.data());
                if (cudaDeviceSynchronize() == cudaSuccess && memcmp(out, want.data(), WORDS * sizeof *in) == 0)
                    passed++;
                else
                    printf("%s differs for %d in %d blocks of %ux%u\n", name, n, blocks, block.x, block.y);
            }
}
#define CHECK(name) check<name>(#name)

int main() {
    cudaMallocManaged(&in, WORDS * sizeof *in);
    cudaMallocManaged(&out, WORDS * sizeof *out);
    for (unsigned i = 0; i < WORDS; i++) in[i] = (i * 2654435761u >> 7) * (i + 3) >> 3;
    CHECK(InPlace), CHECK(Sum), CHECK(WideIndex), CHECK(Carried), CHECK(Exits), CHECK(Skipped);
    CHECK(TwoLoops), CHECK(EvenTurns), CHECK(Backwards);
    printf("%d passed\n", passed);
}
