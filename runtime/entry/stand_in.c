/* LD_LIBRARY_PATH brings in our stand-ins, but an RPATH or a dlopen of a full path goes past it. */
#include "runtime/entry/stand_in.h"

#include "base/debug.h"
#include "base/origin.h"
#include "include/stand_in.h"
#include "runtime/entry/redirect.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool stand_in_find_file(const char *build_folder, const char *name, char path[PATH_MAX])
{
    const char *folders[] = {"hostwarp", build_folder};
    const char *self = origin_of_address((const void *)stand_in_find_file);
    for (size_t i = 0; self && strchr(self, '/') && i < COUNT_OF(folders); i++) {
        snprintf(path, PATH_MAX, "%.*s%s/%s", (int)(basename(self) - self), self, folders[i], name);
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

bool stand_in_replace(const struct dl_phdr_info *object, const struct elf_file *file)
{
    const char *soname = elf_soname(file);
    if (!stand_in_is_listed(soname) || elf_section(file, MISSING_SECTION).data)
        return false;
    char path[PATH_MAX];
    if (!stand_in_find_file("../libs", soname, path))
        return true; /* If it is ever called, the driver gives the message. */
    void *handle = dlopen(path, RTLD_NOW);
    struct elf_symbols symbols = elf_symbols(file, SHT_DYNSYM);
    if (!handle)
        hw_message("cannot load the stand-in for %s: %s", soname, dlerror());
    else if (!redirect_exports(object, &symbols, handle))
        hw_message("cannot redirect %s: %s", object->dlpi_name, strerror(errno));
    dlerror(); /* the program must not find an error of ours there */
    return true;
}
