// A node lies in one aligned 128-byte line, which a warp reads or writes in one instruction.
// Odd blocks keep writing one number to all of a node, and even blocks count the reads that mix
// two.
#include "common.cuh"
#include <cuda/atomic>

constexpr int BLOCKS = 8, ROUNDS = 20000, WORDS = 32;

__device__ void count_if_torn(unsigned *torn, bool differs)
{
    if (__any_sync(~0u, differs) && threadIdx.x % 32 == 0)
        atomicAdd(torn, 1);
}

template <class T> __device__ bool differs(T item, int width = 32)
{
    return item != __shfl_sync(~0u, item, 0, width);
}

__global__ void volatile_words(unsigned *nodes, unsigned *torn)
{
    volatile unsigned *word = nodes + threadIdx.x % 32;
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (blockIdx.x % 2)
            *word = round;
        else
            count_if_torn(torn, differs(*word));
    }
}

// Each half of the warp has a node of its own, whose number comes from a shuffle.
__global__ void relaxed_pairs(unsigned *nodes, unsigned *torn)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned node = __shfl_sync(~0u, (threadIdx.x / 16 + round) % 2, 0, 16);
        cuda::atomic_ref<uint64_t, cuda::thread_scope_device> pair(
            ((uint64_t *)nodes)[node * 16 + threadIdx.x % 16]);
        if (blockIdx.x % 2)
            pair.store(round, cuda::memory_order_relaxed);
        else
            count_if_torn(torn, differs(pair.load(cuda::memory_order_relaxed), 16));
    }
}

// Writers take a lock, and readers take none.
__global__ void plain_under_lock(unsigned *nodes, unsigned *torn)
{
    unsigned lane = threadIdx.x % 32, *lock = nodes + 2 * WORDS;
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (blockIdx.x % 2 == 0) {
            count_if_torn(torn, differs(nodes[lane]));
        } else if (__shfl_sync(~0u, lane == 0 && atomicCAS(lock, 0, 1) == 0, 0)) {
            __threadfence();
            nodes[lane] = round;
            __threadfence();
            __syncwarp();
            if (lane == 0)
                atomicExch(lock, 0);
        }
        __threadfence();
    }
}

// One lane raises the first word and then the last, so no reader can find the last ahead.
__global__ void single_writes(unsigned *nodes, unsigned *torn)
{
    volatile unsigned *node = nodes;
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (blockIdx.x % 2 == 0) {
            unsigned word = node[threadIdx.x % 32];
            count_if_torn(torn, __shfl_sync(~0u, word, 31) > __shfl_sync(~0u, word, 0));
        } else if (blockIdx.x == 1 && threadIdx.x == 0) {
            node[0] = round;
            __threadfence();
            node[31] = round;
        }
    }
}

__global__ void bad_store(volatile unsigned *node)
{
    node[threadIdx.x] = 1;
}

namespace clean
{
// It has a lock and a fence, but nothing writes what its warps read side by side.
__global__ void locked_sum(const unsigned *x, unsigned *total, unsigned *lock)
{
    unsigned sum = x[thread_id()];
    for (int apart = 16; apart; apart /= 2)
        sum += __shfl_xor_sync(~0u, sum, apart);
    if (threadIdx.x % 32)
        return;
    while (atomicCAS(lock, 0, 1))
        continue;
    __threadfence();
    *(volatile unsigned *)total += sum;
    __threadfence();
    atomicExch(lock, 0);
}
} // namespace clean

void count_torn(const char *name, void (*kernel)(unsigned *, unsigned *))
{
    unsigned *torn = device_zeros<unsigned>(1);
    kernel<<<BLOCKS, 32>>>(device_zeros<unsigned>(3 * WORDS), torn);
    report(name, torn, 1);
}

int main(int argc, char **)
{
    // All blocks fault on one line, which the first of them has locked.
    if (argc > 1) {
        bad_store<<<64, 32>>>(nullptr);
        SHOW(cudaDeviceSynchronize());
        return 0;
    }
    count_torn("torn, with volatile words", volatile_words);
    count_torn("torn, with relaxed pairs", relaxed_pairs);
    count_torn("torn, with plain words under a lock", plain_under_lock);
    count_torn("torn, with single writes", single_writes);
    unsigned *total = device_zeros<unsigned>(1);
    clean::locked_sum<<<4, 64>>>(to_device(random_values<unsigned>(256, 100)), total,
                                 device_zeros<unsigned>(1));
    report("sum", total, 1);
}
