/* Compiles a function for each width of vector, and lets the loader choose. No version may fuse a
 * product with a sum, so all give the same bits. */
#ifndef HOSTWARP_BASE_X86_CLONES_H
#define HOSTWARP_BASE_X86_CLONES_H

#define CLONED_FOR_VECTORS __attribute__((target_clones("avx2", "default")))

#endif
