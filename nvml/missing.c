/* The exports of libnvidia-ml.so.1 that we lack. */
#include "base/debug.h"
#include "include/stand_in.h"
#include "nvml/nvml.h"

#include <stdatomic.h>

/* Real cards lack one feature or another too, so callers are ready for this answer. */
static enum result not_supported(const struct gpu *gpu)
{
    return check_gpu(gpu, gpu) ?: NOT_SUPPORTED;
}

static enum result report_missing(const char *name, atomic_bool *reported)
{
    if (!atomic_exchange(reported, true))
        hw_message("%s is not supported", name);
    return NOT_SUPPORTED;
}

#define ABSENT(name) ALIAS(nvmlDevice##name, not_supported);
#define MISSING(name)                                                               \
    EXPORTED __attribute__((section(MISSING_SECTION))) enum result nvml##name(void) \
    {                                                                               \
        static atomic_bool reported;                                                \
        return report_missing("nvml" #name, &reported);                             \
    }
#include "nvml/missing.def"
