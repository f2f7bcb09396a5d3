/* The code of one variant of a kernel, as it moves from the interpreter to machine code. */
#ifndef HOSTWARP_JIT_CACHE_TIERS_H
#define HOSTWARP_JIT_CACHE_TIERS_H

#include "jit/cache/key.h"
#include "jit/kernel.h"

/* Returns code that can run at once: from the cache, or else for the interpreter. */
struct jit_code *jit_tiers_create(const struct ptx_kernel *kernel,
                                  const struct jit_identity *identity, const struct jit_spec *spec,
                                  const struct jit_routine_table *routines,
                                  struct ptx_error *error);
/* It must not be running. NULL is allowed. */
void jit_tiers_release(struct jit_code *code);

#endif
