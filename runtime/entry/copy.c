#include "runtime/entry/copy.h"

#include "base/debug.h"

#include <string.h>

/* Functions whose presence tells the versions apart. */
enum mark { ANY_VERSION, SINCE_11, ONLY_12, UNTIL_12 };
static const char *const mark_names[] = {
    [ANY_VERSION] = "__cudaRegisterFatBinary",
    [SINCE_11] = "cudaCtxResetPersistingL2Cache",
    [ONLY_12] = "cudaGetDeviceProperties_v2",
    [UNTIL_12] = "cudaThreadSynchronize",
};

bool copy_is_runtime_name(const char *name)
{
    if (name[0] == '_' && name[1] == '_')
        name += 2;
    return name[0] == 'c' && strncmp(name, "cuda", 4) == 0 && name[4] >= 'A' && name[4] <= 'Z' &&
           !strchr(name, '.'); /* such as cudaFree.cold, a part that the compiler split off */
}

/* Whether the file imports or exports the name. A sanitizer that is linked statically defines
 * functions of the C library, which the runtime beside it would otherwise import. */
static bool names(const struct elf_symbols *dynamic, const char *name)
{
    for (size_t i = 0; i < dynamic->count; i++)
        if (strcmp(elf_symbol_name(dynamic, &dynamic->items[i]), name) == 0)
            return true;
    return false;
}

static struct cudart_copy find_in_table(struct elf_symbols symbols, enum copy_kind kind)
{
    bool has[COUNT_OF(mark_names)] = {false};
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_symbol_name(&symbols, &symbols.items[i]);
        if (!elf_defines_function(&symbols.items[i]) || !copy_is_runtime_name(name))
            continue;
        for (size_t mark = 0; mark < COUNT_OF(mark_names); mark++)
            has[mark] |= strcmp(name, mark_names[mark]) == 0;
    }
    if (!has[ANY_VERSION] || (!has[SINCE_11] && !has[UNTIL_12]))
        return (struct cudart_copy){.kind = COPY_NONE};
    if (!has[SINCE_11])
        return (struct cudart_copy){.kind = COPY_TOO_OLD};
    return (struct cudart_copy){kind,
                                has[ONLY_12]    ? ABI_12
                                : has[UNTIL_12] ? ABI_11
                                                : ABI_13,
                                symbols};
}

static bool has_constant(const struct elf_file *file, const char *text)
{
    struct elf_bytes constants = elf_section(file, ".rodata");
    return constants.data && memmem(constants.data, constants.size, text, strlen(text));
}

/* What is left of a stripped runtime: its imports, its error names and the driver's name. */
static bool has_nameless_copy(const struct elf_file *file, const struct elf_symbols *dynamic)
{
    return names(dynamic, "shm_open") && names(dynamic, "mkfifo") &&
           !names(dynamic, mark_names[ANY_VERSION]) &&
           has_constant(file, "cudaErrorInsufficientDriver") && has_constant(file, "libcuda.so.1");
}

struct cudart_copy copy_find(const struct elf_file *file)
{
    struct elf_symbols dynamic = elf_symbols(file, SHT_DYNSYM);
    if (!names(&dynamic, "dlopen")) /* every runtime loads the driver with it */
        return (struct cudart_copy){.kind = COPY_NONE};
    struct cudart_copy copy = find_in_table(elf_symbols(file, SHT_SYMTAB), COPY_STATIC);
    if (copy.kind == COPY_NONE)
        copy = find_in_table(dynamic, COPY_SHARED);
    if (copy.kind == COPY_NONE && has_nameless_copy(file, &dynamic))
        copy.kind = COPY_STRIPPED;
    return copy;
}

const char *copy_obstacle(enum copy_kind kind)
{
    switch (kind) {
    case COPY_STRIPPED:
        return "has a static CUDA runtime and was stripped of its symbols, so its CUDA calls "
               "cannot be redirected; rebuild it with -cudart shared, or do not strip it";
    case COPY_TOO_OLD:
        return "has a runtime older than CUDA 11; rebuild it with CUDA 11, 12 or 13";
    default:
        return NULL;
    }
}
