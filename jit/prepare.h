/* The compiler's front end, which needs no LLVM: from PTX through the SSA form to the lane IR. */
#ifndef HOSTWARP_JIT_PREPARE_H
#define HOSTWARP_JIT_PREPARE_H

#include "jit/interp/interp.h"
#include "jit/spec.h"

/* All that decides what code a kernel gets. */
struct jit_recipe {
    const struct ptx_kernel *kernel;
    const struct jit_links *links;
    const struct jit_spec *spec;
    struct jit_symbols symbols;
};

/* A kernel that is ready for either tier. */
struct jit_prepared {
    struct jit_facts facts;        /* of compiled code */
    struct interp_program program; /* in `arena` */
    struct arena arena;
    char *text; /* the lane IR, from malloc */
    size_t text_size;
};

/* Fills in a zeroed `prepared`, which is to be released even if this fails. Any number of threads
 * may call at once. */
bool jit_prepare(const struct jit_recipe *recipe, struct jit_prepared *prepared,
                 struct ptx_error *error);
void jit_prepared_release(struct jit_prepared *prepared);

#endif
