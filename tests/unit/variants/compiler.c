/* A compiler that gives every kernel the code of object.c, and tells in the facts how it was run.
 * It refuses the kernel `refused`, takes its time over `slow`, and holds `left` and `right` until
 * both have come. */
#include "jit/spec.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_OBJECT = 1 << 16 };

static atomic_uint compilations;
static pthread_barrier_t both;

__attribute__((constructor)) static void prepare(void)
{
    pthread_barrier_init(&both, NULL, 2);
}

__attribute__((visibility("default"))) jit_compile_function hostwarp_jit_compile;

bool hostwarp_jit_compile(const struct ptx_kernel *kernel, const struct jit_spec *spec,
                          const char *cpu, struct jit_object *object, struct ptx_error *error)
{
    (void)spec;
    volatile char deep[12 << 20];
    deep[0] = 0;
    const char *name = kernel->entry->name;
    unsigned number = ++compilations + (unsigned)deep[0];
    if (strcmp(name, "refused") == 0)
        return ptx_error_set(error, PTX_UNSUPPORTED, "refusal %u", number);
    if (strcmp(name, "left") == 0 || strcmp(name, "right") == 0)
        pthread_barrier_wait(&both);
    if (strcmp(name, "slow") == 0)
        usleep(2500000);
    FILE *file = fopen(OBJECT_PATH, "rb");
    object->bytes = malloc(MAX_OBJECT);
    if (!file || !object->bytes)
        abort();
    object->size = fread(object->bytes, 1, MAX_OBJECT, file);
    fclose(file);
    object->facts = (struct jit_facts){
        .native_stack = number, .straight = cpu != NULL, .polls = fegetround() != FE_TONEAREST};
    return true;
}
