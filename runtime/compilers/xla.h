/* Gives XLA other defaults for its tuning.
 *
 * For each matrix product it would compile dozens of Triton kernels and run each several times,
 * only to find that on a CPU cuBLAS is the fastest. That takes minutes for one product of 1024
 * rows.
 *
 * Programs often set XLA_FLAGS themselves, even after they have imported JAX. So the environment
 * stays as it is, and our flags are added when XLA reads the variable. They come first, so that the
 * user's override them. */
#ifndef HOSTWARP_RUNTIME_COMPILERS_XLA_H
#define HOSTWARP_RUNTIME_COMPILERS_XLA_H

#include "base/elf_file.h"

#include <link.h>

/* Acts if the shared object that has just been relocated is one of JAX's that hold XLA. */
void xla_set_defaults(const struct dl_phdr_info *object, const struct elf_file *file);

#endif
