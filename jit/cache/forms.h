/* A kernel's serial form, and the choice of a form for each run; see jit_code_begin_run. */
#ifndef HOSTWARP_JIT_CACHE_FORMS_H
#define HOSTWARP_JIT_CACHE_FORMS_H

#include "jit/cache/tiers.h"

/* The arguments are those with which the vector form was made. NULL if memory is short. */
struct jit_forms *jit_forms_create(const struct jit_identity *identity, const struct jit_spec *spec,
                                   const struct jit_routine_table *routines);
void jit_forms_release(struct jit_forms *forms);

#endif
