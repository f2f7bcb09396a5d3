/* What the random kernels use, for CUDA and for plain C. */
#ifndef HOSTWARP_TESTS_DIFFERENTIAL_PRELUDE_H
#define HOSTWARP_TESTS_DIFFERENTIAL_PRELUDE_H

#include <stdbool.h>
#include <stdint.h>

/* accesses.py divides `out` up. `edges` is 4 GiB long, and filled within EDGE_BYTES of both ends
 * and of the middle. */
enum { OUT_WORDS = 28 << 10, INPUT_WORDS = 1 << 16, EDGE_BYTES = 1 << 14 };

typedef uint8_t __attribute__((may_alias)) u8;
typedef int8_t __attribute__((may_alias)) s8;
typedef uint16_t __attribute__((may_alias)) u16;
typedef int16_t __attribute__((may_alias)) s16;
typedef uint32_t __attribute__((may_alias)) u32;
typedef uint64_t __attribute__((may_alias)) u64;
typedef uint32_t function(uint32_t a, uint32_t b, uint8_t *given);

#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define ELEMENTS(type, pointer, alignment) ((type *)__builtin_assume_aligned(pointer, alignment))
#define PARAMETERS \
    uint32_t *out, const uint32_t *in, const uint8_t *edges, uint32_t a, uint32_t b, uint32_t near

struct shape {
    uint32_t x, y, z;
};

#ifdef __CUDACC__

#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __noinline__ uint32_t
#define float_add(x, y) __float_as_uint(__fadd_rn(__uint_as_float(x), __uint_as_float(y)))
#define float_mul(x, y) __float_as_uint(__fmul_rn(__uint_as_float(x), __uint_as_float(y)))
#define float_fma(x, y, z) \
    __float_as_uint(__fmaf_rn(__uint_as_float(x), __uint_as_float(y), __uint_as_float(z)))
#define floor_of_fraction(x) \
    __float_as_uint(__fmaf_rd(__saturatef(__uint_as_float(x)), 252, 12582913))

#else

#define KERNEL static void
#define FUNCTION static uint32_t
#define __shared__ static

struct trial {
    const char *name; /* seed_N */
    void (*kernel)(PARAMETERS);
    struct shape block;
};
/* Ended by one without a name. */
extern const struct trial trials[];

/* reference.c runs the blocks in turn, and a block's threads as coroutines. */
extern struct shape threadIdx, blockIdx, blockDim, gridDim;
typedef void launcher(const struct trial *trial, uint32_t blocks, PARAMETERS);
launcher reference_launch;

void __syncthreads(void);
int __syncthreads_count(int vote);
#define __syncthreads_or(vote) (__syncthreads_count(vote) != 0)
#define __syncthreads_and(vote) (__syncthreads_count(!(vote)) == 0)
uint32_t __ballot_sync(uint32_t members, int vote);
uint32_t __shfl_sync(uint32_t members, uint32_t value, uint32_t lane);
void atomicAdd(uint32_t *counter, uint32_t value);
uint32_t float_add(uint32_t x, uint32_t y);
uint32_t float_mul(uint32_t x, uint32_t y);
uint32_t float_fma(uint32_t x, uint32_t y, uint32_t z);
uint32_t floor_of_fraction(uint32_t x);

#endif

#endif
