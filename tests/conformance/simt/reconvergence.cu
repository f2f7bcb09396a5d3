// After lanes have waited for each other, a barrier or a collective makes the warp whole again.
#include "common.cuh"

__device__ void take_turns(int *lock, int *count)
{
    Watchdog watchdog;
    while (atomicCAS(lock, 0, 1))
        watchdog.check();
    __threadfence();
    *(volatile int *)count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

__device__ int shuffle_from_two_branches(int *scratch)
{
    int value = threadIdx.x;
    if (value & 1) {
        scratch[0] = 1;
        return __shfl_xor_sync(~0u, value, 1) + 1;
    }
    value = __shfl_xor_sync(~0u, value * 2, 1);
    scratch[1] = value > 999;
    return value;
}

__device__ __noinline__ unsigned mask_in_callee()
{
    return __activemask();
}

enum Join { SYNCWARP, SYNCTHREADS, SHUFFLE, BALLOT };

template <Join JOIN, bool BY_LOCK> __global__ void join(unsigned *out, int *scratch)
{
    unsigned *mine = out + 4 * threadIdx.x;
    unsigned value = 0;
    if (BY_LOCK)
        take_turns(scratch + 2, scratch + 3);
    else
        value = shuffle_from_two_branches(scratch);
    if (JOIN == SYNCWARP)
        __syncwarp();
    if (JOIN == SYNCTHREADS)
        __syncthreads();
    if (JOIN == SHUFFLE)
        value = __shfl_sync(~0u, value, 3);
    if (JOIN == BALLOT)
        value = __ballot_sync(~0u, value & 2);
    mine[0] = __activemask();
    mine[1] = value;
    if (threadIdx.x % 3 == 0) {
        unsigned mask = __activemask();
        mine[2] = mask ^ __shfl_sync(mask, threadIdx.x, __ffs(mask) - 1);
    }
    __syncwarp();
    mine[3] = mask_in_callee();
}

void run(const char *name, void (*kernel)(unsigned *, int *))
{
    unsigned *out = device_zeros<unsigned>(4 * 64);
    kernel<<<1, 64>>>(out, device_zeros<int>(4));
    report(name, out, 4 * 64);
}

int main()
{
    run("lock, __syncwarp", join<SYNCWARP, true>);
    run("lock, __syncthreads", join<SYNCTHREADS, true>);
    run("lock, shuffle", join<SHUFFLE, true>);
    run("branches, __syncwarp", join<SYNCWARP, false>);
    run("branches, __syncthreads", join<SYNCTHREADS, false>);
    run("branches, ballot", join<BALLOT, false>);
}
