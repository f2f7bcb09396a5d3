/* Single instructions that C has no words for. */
#ifndef HOSTWARP_BASE_X86_CPU_H
#define HOSTWARP_BASE_X86_CPU_H

#include <stdbool.h>
#include <stdint.h>

/* Tells the processor that this thread is spinning. */
static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

/* Reads a counter that rises at a steady rate, about once a cycle, without a system call. */
static inline uint64_t cpu_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static inline bool cpu_has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}

/* The widest value that one aligned load or store moves whole. */
typedef long long cpu_word128 __attribute__((vector_size(16), may_alias));

/* Atomically stores `new` if the 16 bytes at `address` hold `old`. Otherwise it returns false, and
 * `old` gets what they hold. It orders all other accesses of this thread. */
static inline __attribute__((always_inline)) bool
cpu_compare_exchange128(uint64_t address, uint64_t old[2], const uint64_t new[2])
{
    bool swapped = false;
    uint64_t low = old[0];
    uint64_t high = old[1];
    __asm__ volatile("lock cmpxchg16b (%[address])"
                     : "=@ccz"(swapped), "+a"(low), "+d"(high)
                     : [address] "r"(address), "b"(new[0]), "c"(new[1])
                     : "memory");
    old[0] = low;
    old[1] = high;
    return swapped;
}

/* Sixteen signed characters, at any address. */
typedef signed char cpu_bytes __attribute__((vector_size(16), aligned(1), may_alias));

/* Bit n of the result is the sign of byte n, which a comparison sets where it holds. */
static inline unsigned cpu_byte_signs(cpu_word128 bytes)
{
    typedef char operand __attribute__((vector_size(16)));
    return (unsigned)__builtin_ia32_pmovmskb128((operand)bytes);
}

#endif
