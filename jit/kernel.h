/* Runnable code for the kernels of a module, from memory, the disk cache or the front end.
 * Every call here is safe from any thread. */
#ifndef HOSTWARP_JIT_KERNEL_H
#define HOSTWARP_JIT_KERNEL_H

#include "jit/abi.h"
#include "jit/cache/trial.h"
#include "jit/spec.h"
#include "jit/symbols.h"

struct jit_module;

struct jit_code {
    /* It may change from the interpreter to machine code at any time. The rest holds for both. */
    jit_entry *_Atomic entry;
    struct interp_program *program; /* for jit_block.program */
    const uint32_t *links;          /* for jit_grid.links */
    struct jit_facts facts;
    const struct ptx_kernel *kernel;
    struct jit_forms *forms; /* NULL unless it has a serial form */
};

/* Whether a block that starts now is interpreted. */
bool jit_code_is_interpreted(const struct jit_code *code);
/* Whether blocks are interpreted only because the compiler is still at work. */
bool jit_code_awaits_compiler(const struct jit_code *code);

/* One call of compiled code that has a choice of forms. */
struct jit_run {
    jit_entry *entry;
    struct trial_run plan;
    uint64_t since;
};

/* Whether a launch with these parameters should use the two calls below. */
bool jit_code_has_choice(const struct jit_code *code, const uint8_t *params);
/* The run takes the first `plan.blocks` of so many blocks, and is timed until it is ended. */
struct jit_run jit_code_begin_run(const struct jit_code *code, uint32_t blocks);
void jit_code_end_run(const struct jit_code *code, const struct jit_run *run);

/* Takes ownership of `ptx`, also when it fails. */
struct jit_module *jit_module_create(struct ptx_module *ptx,
                                     const struct jit_routine_table *routines);
/* Frees the module's code too: none of it may be running. */
void jit_module_release(struct jit_module *module);

/* ptx_kernel_prepare, under the module's lock and at most once for each kernel. */
const struct ptx_kernel *jit_kernel_prepare(struct jit_module *module,
                                            const struct ptx_function *entry,
                                            struct ptx_error *error);

/* Replaces `spec` by what the code assumes, which holds for it and for `params` (NULL: assume
 * nothing of them). It does not wait for the compiler. The code belongs to the module. */
const struct jit_code *jit_code_get(struct jit_module *module, const struct ptx_kernel *kernel,
                                    struct jit_spec *spec, const void *params,
                                    struct ptx_error *error);

#endif
