#include "base/origin.h"

#include "base/debug.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

const char *origin_of_address(const void *address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return NULL;
    return *found.dlfo_link_map->l_name ? found.dlfo_link_map->l_name : program_invocation_name;
}

/* A framework's folder, and the record that an installer leaves beside it. */
static const struct framework {
    const char *folder, *record;
} frameworks[] = {
    {"/cuda/", "cuda_*.dist-info"},
    {"/cupy/", "cupy*.dist-info"},
    {"/cupy_backends/", "cupy*.dist-info"},
    {"/cupyx/", "cupy*.dist-info"},
    {"/jax/", "jax-*.dist-info"},
    {"/jax_plugins/", "jax_*.dist-info"},
    {"/jaxlib/", "jaxlib-*.dist-info"},
    {"/nvidia/", "nvidia_*.dist-info"},
    {"/pycuda/", "pycuda-*.dist-info"},
    {"/taichi/", "taichi-*.dist-info"},
    {"/torch/", "torch-*.dist-info"},
    {"/torchaudio/", "torchaudio-*.dist-info"},
    {"/torchvision/", "torchvision-*.dist-info"},
    {"/triton/", "triton-*.dist-info"},
    {"/xgboost/", "xgboost*.dist-info"},
};

/* The slash that ends the usual folder of installed packages, or NULL. */
static const char *end_of_packages(const char *path)
{
    const char *folder = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    return folder ? folder + strlen("/site-packages") : NULL;
}

/* Looks in the folder that the path names up to `slash`. */
static bool has_record(const char *path, const char *slash, const char *pattern)
{
    char *name = strndup(path, (size_t)(slash + 1 - path));
    DIR *folder = name ? opendir(name) : NULL;
    free(name);
    if (!folder)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(folder)) && fnmatch(pattern, entry->d_name, 0) != 0)
        continue;
    bool found = entry;
    closedir(folder);
    return found;
}

/* `pip install --target` takes any folder. There, only the record tells a framework from a folder
 * of the user's that has the same name. */
static bool is_in_installed_framework(const char *path)
{
    const char *packages = end_of_packages(path);
    for (const struct framework *f = frameworks; f < frameworks + COUNT_OF(frameworks); f++) {
        for (const char *at = path; (at = strstr(at, f->folder)); at++) {
            if (packages ? at == packages : has_record(path, at, f->record))
                return true;
        }
    }
    return false;
}

bool origin_is_package(const char *path)
{
    return path && (end_of_packages(path) || is_in_installed_framework(path));
}

bool origin_is_framework(const char *path)
{
    return path && (is_in_installed_framework(path) || strstr(path, "/torchinductor"));
}
