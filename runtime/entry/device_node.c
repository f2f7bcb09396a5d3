#include "runtime/entry/device_node.h"

#include "base/debug.h"
#include "runtime/entry/rebind.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* Any character device can stand for it. */
static int stat_with_node(const char *path, struct stat *about)
{
    int result = stat(path, about);
    return result != 0 && errno == ENOENT && strcmp(path, "/dev/nvidiactl") == 0
               ? stat("/dev/null", about)
               : result;
}

/* What `stat` is in a Python that was built for a C library before 2.33, as conda's are. */
static int old_stat_with_node(int version, const char *path, struct stat *about)
{
    (void)version;
    return stat_with_node(path, about);
}

static int rebind_if_python(struct dl_phdr_info *object, size_t size, void *python)
{
    (void)size;
    if (object->dlpi_addr != ((const struct link_map *)python)->l_addr)
        return 0;
    if (!rebind_name(object, "stat", (uintptr_t)stat_with_node) ||
        !rebind_name(object, "stat64", (uintptr_t)stat_with_node) ||
        !rebind_name(object, "__xstat64", (uintptr_t)old_stat_with_node))
        hw_message("cannot show JAX a device node, so it will not use the device: %m");
    return 1;
}

void device_node_offer(const struct dl_phdr_info *loaded)
{
    if (strcmp(basename(loaded->dlpi_name), "xla_cuda_plugin.so") != 0)
        return;
    Dl_info info;
    void *python = NULL;
    const void *function = dlsym(RTLD_DEFAULT, "Py_Initialize");
    if (function && dladdr1(function, &info, &python, RTLD_DL_LINKMAP))
        dl_iterate_phdr(rebind_if_python, python);
    dlerror(); /* the program must not find an error of ours there */
}
