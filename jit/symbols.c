#include "jit/symbols.h"

#include "base/debug.h"

#include <stddef.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
} members[] = {
#define ROUTINE(name) {#name, offsetof(struct jit_routine_table, name)},
#define LANE_ROUTINE ROUTINE
#define WARP_ROUTINE ROUTINE
#define SERVICE(ptx, name) {#name, offsetof(struct jit_routine_table, for_##ptx)},
#include "jit/routines.def"
#undef ROUTINE
};

/* Only addresses are needed, so each function is declared under another name, without its type. */
#define ROUTINE(name) void bound_##name(void) __asm__(#name);
#include "jit/library.def"
#undef ROUTINE

static const struct {
    const char *name;
    void (*function)(void);
} library[] = {
#define ROUTINE(name) {#name, bound_##name},
#include "jit/library.def"
#undef ROUTINE
};

uintptr_t jit_symbol_address(const struct jit_symbols *symbols, const char *name)
{
    static const char *const suffixes[] = {
        [JIT_BASELINE] = "", [JIT_AVX2] = "_avx2", [JIT_AVX512] = "_avx512"};
    size_t length = strlen(name);
    uintptr_t address = 0;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *rest = members[i].name + length;
        if (strncmp(name, members[i].name, length) == 0 &&
            (*rest ? strcmp(rest, suffixes[symbols->target->level]) == 0 : !address))
            memcpy(&address, (const char *)symbols->routines + members[i].offset, sizeof address);
    }
    for (size_t i = 0; !address && i < COUNT_OF(library); i++)
        if (strcmp(name, library[i].name) == 0)
            address = (uintptr_t)library[i].function;
    return address;
}
