/* What a kernel is, apart from its module: editing, adding or removing another kernel leaves its
 * cached code valid. */
#ifndef HOSTWARP_JIT_CACHE_KEY_H
#define HOSTWARP_JIT_CACHE_KEY_H

#include "jit/cache/disk.h"
#include "jit/target.h"

struct jit_identity {
    struct jit_key hash;    /* of the parsed form of all that the kernel reaches */
    struct jit_links links; /* its `indices` are from malloc */
};

/* Call it while no other thread parses the module. Returns false if memory is short. */
bool jit_identify(const struct ptx_kernel *kernel, struct jit_identity *identity);

/* The key of one variant's code, from this build of hostwarp. */
struct jit_key jit_key_of(const struct ptx_kernel *kernel, const struct jit_identity *identity,
                          const struct jit_spec *spec, const struct jit_target *target);

#endif
