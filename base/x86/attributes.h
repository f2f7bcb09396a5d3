/* Attributes of functions that name sets of instructions or registers. */
#ifndef HOSTWARP_BASE_X86_ATTRIBUTES_H
#define HOSTWARP_BASE_X86_ATTRIBUTES_H

/* Compiles a function for each width of vector. The dynamic loader picks the widest that runs. */
#define CPU_EACH_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))

/* The same, for only those widths at which the C compiler cannot fuse a product with a sum. So all
 * versions give the same bits. */
#define CPU_UNFUSED_WIDTHS __attribute__((target_clones("avx2", "default")))

/* These compile for each width a function and all that it calls in its file, the second for
 * vectors of at most 256 bits. clang cannot combine the two attributes, and the thread sanitizer
 * cannot run the code that picks a version. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__)
#define CPU_VECTORIZED
#define CPU_VECTORIZED_256
#else
#define CPU_VECTORIZED \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define CPU_VECTORIZED_256 __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#endif

/* Such a function changes no register, so its caller need save none. */
#define CPU_KEEPS_REGISTERS __attribute__((no_caller_saved_registers, target("general-regs-only")))

#endif
