// Copies elements at the indices that cases.def lists, from one sparse array to another. Only the
// pages that an active lane uses can be read, and no other byte may change. Prints what differs.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <vector>

constexpr int THREADS = 64, TURNS = 2;
constexpr int64_t PAGE = 4096, REACH = int64_t(1) << 37;
#define BOTH __host__ __device__ __forceinline__

struct Halves { uint16_t f[4]; };

// In a loop, one thread may go round once more than the others, and is then out of step with them.
template <class Case, class F> BOTH void visit(unsigned tid, int a, int b, int turns, F f) {
    unsigned t = tid;
#pragma unroll 1
    for (int turn = 0; Case::loops && turn < turns + (tid * tid == a); turn++) {
        f(Case::index(t, a, b));
        t += 32 * b;
        asm volatile("" : "+r"(t)); // or nvcc would work out its last value by a product
    }
    f(Case::index(t + 64, a, b));
}

template <class Case>
__global__ void copy(const typename Case::T *in, typename Case::T *out, int a, int b, int turns,
                     uint64_t threads) {
    __threadfence_block(); // which keeps the lanes from being run one after another
    if (threads >> threadIdx.x & 1)
        visit<Case>(threadIdx.x, a, b, turns, [&](auto i) { out[i] = in[i]; });
}

static char *middle_of_reserved_space() {
    return (char *)mmap(0, 2 * REACH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) + REACH;
}
static char *const from = middle_of_reserved_space(), *const to = middle_of_reserved_space();

template <class Case> bool copies(int a, int b, uint64_t threads, int64_t shift) {
    using T = typename Case::T;
    std::map<int64_t, std::vector<char>> wanted; // by page
    for (unsigned tid = 0; tid < THREADS; tid++) {
        if (!(threads >> tid & 1)) continue;
        visit<Case>(tid, a, b, TURNS, [&](auto i) {
            for (int64_t at = shift + i * int64_t(sizeof(T)), end = at + sizeof(T); at < end; at++) {
                int64_t page = at & -PAGE;
                if (!wanted.count(page)) {
                    wanted[page].resize(PAGE);
                    for (char *array : {from, to}) mprotect(array + page, PAGE, PROT_READ | PROT_WRITE);
                    for (int64_t k = page; k < page + PAGE; k++)
                        from[k] = char(uint64_t(k) * 0x9e3779b97f4a7c15 >> 56), to[k] = 0;
                }
                wanted[page][at - page] = from[at];
            }
        });
    }
    copy<Case><<<1, THREADS>>>((T *)(from + shift), (T *)(to + shift), a, b, TURNS, threads);
    bool is_right = cudaDeviceSynchronize() == cudaSuccess;
    for (auto &[page, bytes] : wanted) {
        is_right &= memcmp(to + page, bytes.data(), PAGE) == 0;
        for (char *array : {from, to}) mprotect(array + page, PAGE, PROT_NONE);
    }
    return is_right;
}

// The values of `a` make a signed or an unsigned index wrap inside a warp.
template <class Case> void check(const char *text) {
    for (int a : {0, 9, -3, INT32_MAX - 20})
        for (uint64_t threads : {~uint64_t(0), uint64_t(0x000000ff'ffff0000), uint64_t(0x7ffe00f1'ffffffff)})
            for (int64_t shift : {0, -64, -1024})
                if (!copies<Case>(a, 7, threads, shift))
                    printf("%s differs for a = %d, threads %lx, shift %ld\n", text, a, threads, shift);
}

// The arithmetic is unsigned, so that it may wrap.
#define CASE(n, Type, Loops, ...)                                                       \
    struct Case##n {                                                                   \
        using T = Type;                                                                \
        static constexpr bool loops = Loops;                                            \
        static BOTH auto index(unsigned t, unsigned a, unsigned b) { return __VA_ARGS__; } \
    };
#include "cases.def"
#undef CASE

int main() {
    int count = 0;
#define CASE(n, Type, Loops, ...) check<Case##n>(#Type " at " #__VA_ARGS__), count++;
#include "cases.def"
    printf("%d cases\n", count);
}
