/* Finds hostwarp-compiler, and tells builds apart. Every call is safe from any thread. */
#ifndef HOSTWARP_JIT_CACHE_LOCATE_H
#define HOSTWARP_JIT_CACHE_LOCATE_H

#include "ptx/module.h"

/* Hashes of the build ids of the library or program that has this code, and of the compiler as it
 * was when first looked for. 0 if unknown. */
uint64_t jit_own_build(void);
uint64_t jit_compiler_build(void);

/* NULL if the installation lacks it. */
const char *jit_compiler_path(struct ptx_error *error);

#endif
