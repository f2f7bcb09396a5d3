#include "libs/rand/toolkit.h"

#include "base/elf_file.h"
#include "libs/common/stand_in.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SONAME "libcurand.so.10"

/* Looks in `below` of each folder of a list like PATH. */
static bool search_list(const char *folders, const char *below, const char *file,
                        bool (*take)(const char *path))
{
    for (size_t length = 0; folders && *folders; folders += length + !!folders[length]) {
        char path[PATH_MAX];
        length = strcspn(folders, ":");
        (void)snprintf(path, sizeof path, "%.*s/%s/%s", (int)length, folders, below, file);
        if (length && take(path))
            return true;
    }
    return false;
}

static const char *named_toolkit(void)
{
    return getenv("CUDA_PATH") ?: getenv("CUDA_HOME");
}

bool toolkit_search(const char *file, bool (*take)(const char *path))
{
    if (named_toolkit())
        return search_list(named_toolkit(), ".", file, take);
    return search_list(getenv("PATH"), "..", file, take) ||
           search_list("/usr/local/cuda", ".", file, take);
}

/* ---- NVIDIA's library ---- */

static void *library;

/* In the program's namespace its functions would be pointed at ours, so it gets one of its own. */
static bool open_if_nvidias(const char *path)
{
    struct elf_bytes bytes;
    struct elf_file file;
    if (!elf_map(path, &bytes))
        return false;
    bool is_nvidias = elf_open(&file, bytes) && !elf_section(&file, MISSING_SECTION).data;
    elf_unmap(bytes);
    return is_nvidias && (library = dlmopen(LM_ID_NEWLM, path, RTLD_LAZY));
}

/* Loading must wait until the loader's list is no longer locked. */
static int note_if_curand(struct dl_phdr_info *object, size_t size, void *paths)
{
    (void)size;
    size_t length = strlen(paths);
    if (strstr(object->dlpi_name, "/" SONAME))
        (void)snprintf((char *)paths + length, PATH_MAX - length,
                       "%.*s:", (int)(strrchr(object->dlpi_name, '/') - object->dlpi_name),
                       object->dlpi_name);
    return 0;
}

/* The folders that the loader searches for the program: its RUNPATH, LD_LIBRARY_PATH and the
 * system's own. */
static bool search_as_loader(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo head, *list = NULL;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &head) == 0 && (list = malloc(head.dls_size))) {
        *list = head;
        unsigned count = dlinfo(program, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0;
        const Dl_serpath *folders = list->dls_serpath;
        for (unsigned i = 0; i < count && !library; i++)
            search_list(folders[i].dls_name, ".", SONAME, open_if_nvidias);
    }
    free(list);
    dlclose(program);
    return library;
}

static void find_library(void)
{
    char loaded[PATH_MAX] = "";
    dl_iterate_phdr(note_if_curand, loaded);
    if (!search_list(loaded, ".", SONAME, open_if_nvidias) &&
        !toolkit_search("lib64/" SONAME, open_if_nvidias) &&
        !toolkit_search("lib/" SONAME, open_if_nvidias) && !named_toolkit())
        search_as_loader();
    dlerror(); /* the program must not find an error of ours there */
}

void *toolkit_curand_function(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_library);
    return library ? dlsym(library, name) : NULL;
}
