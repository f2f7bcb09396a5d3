#include "cli/clients.h"

#include "base/debug.h"
#include "cli/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUR_FOLDER "/hostwarp-clients/"

static const struct {
    const char *variable, *client;
    bool is_optional; /* the client has no cache unless the variable is set */
} caches[] = {
    {"CUPY_CACHE_DIR", "cupy", false},
    {"JAX_COMPILATION_CACHE_DIR", "jax", true},
    {"NUMBA_CACHE_DIR", "numba", false},
    {"PYCUDA_CACHE_DIR", "pycuda", false},
    {"TRITON_CACHE_DIR", "triton", false},
    {"WARP_CACHE_PATH", "warp", false},
    {"PYTORCH_KERNEL_CACHE_PATH", "torch", false},
    {"TORCHINDUCTOR_CACHE_DIR", "torchinductor", false},
    {"TORCH_EXTENSIONS_DIR", "torch_extensions", false},
};

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

static bool make_folders(const char *path)
{
    const char *slash = path;
    do {
        slash = strchr(slash + 1, '/');
        char *folder = text_format("%.*s", slash ? (int)(slash - path) : INT_MAX, path);
        mkdir(folder, S_IRWXU);
        free(folder);
    } while (slash);
    return access(path, W_OK) == 0;
}

/* The emulated card poses as a real one, so these packages would share a cache between the two: we
 * would be handed cubins that carry no PTX, and a GPU the results of tuning on a CPU. */
void clients_prepare(void)
{
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *chosen = value_of(caches[i].variable);
        const char *parent = chosen ?: value_of("XDG_CACHE_HOME");
        const char *home = value_of("HOME");
        if (chosen ? strstr(chosen, OUR_FOLDER) != NULL
                   : caches[i].is_optional || (!parent && !home))
            continue;
        char *folder = text_format("%s%s" OUR_FOLDER "%s", parent ?: home, parent ? "" : "/.cache",
                                   caches[i].client);
        text_set_variable(caches[i].variable, folder);
        free(folder);
    }
    /* JAX would claim three quarters of the device's memory, which here is the whole machine's. */
    if (!value_of("XLA_PYTHON_CLIENT_PREALLOCATE"))
        text_set_variable("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    /* PyCUDA alone expects its folder to exist. */
    const char *pycuda = value_of("PYCUDA_CACHE_DIR");
    if (pycuda && access(pycuda, W_OK) != 0 && !make_folders(pycuda))
        text_set_variable("PYCUDA_DISABLE_CACHE", "1");
}
