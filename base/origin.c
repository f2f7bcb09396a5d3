#include "base/origin.h"

#include "base/debug.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

const char *origin_of_address(const void *address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return NULL;
    return *found.dlfo_link_map->l_name ? found.dlfo_link_map->l_name : program_invocation_name;
}

/* What follows the folder of installed packages, or NULL. */
static const char *within_packages(const char *path)
{
    const char *folder = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    return folder ? folder + strlen("/site-packages/") : NULL;
}

bool origin_is_package(const char *path)
{
    return path && within_packages(path);
}

bool origin_is_framework(const char *path)
{
    static const char *const packages[] = {
        "cuda/",        "cupy/",       "cupy_backends/", "cupyx/",  "jax/",
        "jax_plugins/", "jaxlib/",     "nvidia/",        "pycuda/", "taichi/",
        "torch/",       "torchaudio/", "torchvision/",   "triton/", "xgboost/"};
    if (!path)
        return false;
    const char *rest = within_packages(path);
    for (size_t i = 0; rest && i < COUNT_OF(packages); i++) {
        if (strncmp(rest, packages[i], strlen(packages[i])) == 0)
            return true;
    }
    return strstr(path, "/torchinductor");
}
