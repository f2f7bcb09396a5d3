#include "runtime/compilers/xla.h"

#include "base/debug.h"
#include "runtime/entry/rebind.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TUNING "xla_gpu_autotune_level"
#define TRITON_PRODUCTS "xla_gpu_enable_triton_gemm"

static const char *getenv_with_defaults(const char *name)
{
    static _Thread_local char *joined;
    const char *value = getenv(name);
    if (strcmp(name, "XLA_FLAGS") != 0)
        return value;
    /* Anything but a list of flags is the name of a file. */
    const char *flags = value ? value + strspn(value, " \t\r\n") : "";
    if (*flags && *flags != '-')
        return value;
    free(joined);
    if (asprintf(&joined, "--" TUNING "=0 --" TRITON_PRODUCTS "=false %s", flags) < 0)
        joined = NULL;
    return joined ?: value;
}

/* XLA ends the process for a flag that it does not know. */
static bool knows(const struct elf_file *file, const char *flag)
{
    struct elf_bytes constants = elf_section(file, ".rodata");
    return constants.data && memmem(constants.data, constants.size, flag, strlen(flag) + 1);
}

void xla_set_defaults(const struct dl_phdr_info *object, const struct elf_file *file)
{
    static const char *const holders[] = {"libjax_common.so", "xla_extension.so",
                                          "xla_cuda_plugin.so"};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (strcmp(basename(object->dlpi_name), holders[i]) == 0 && knows(file, TUNING) &&
            knows(file, TRITON_PRODUCTS) &&
            !rebind_name(object, "getenv", (uintptr_t)getenv_with_defaults))
            hw_message("cannot turn off XLA's tuning, so it will compile slowly: %m");
}
