/* LD_LIBRARY_PATH brings in our stand-ins, but an RPATH or a dlopen of a full path goes past it. */
#include "runtime/entry/stand_in.h"

#include "base/debug.h"
#include "include/stand_in.h"
#include "runtime/entry/redirect.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void *open_stand_in(const char *soname)
{
    /* From the folder of libhostwarp.so: once installed, and in a build tree. */
    static const char *const folders[] = {"hostwarp", "../libs"};
    Dl_info self;
    if (!dladdr((const void *)folders, &self) || !strchr(self.dli_fname, '/'))
        return NULL;
    int length = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
    void *handle = NULL;
    for (size_t i = 0; i < COUNT_OF(folders) && !handle; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s/%s", length, self.dli_fname, folders[i], soname);
        handle = dlopen(path, RTLD_NOW);
    }
    return handle;
}

bool stand_in_replace(const struct dl_phdr_info *object, const struct elf_file *file)
{
    const char *soname = elf_soname(file);
    if (!stand_in_is_listed(soname) || elf_section(file, MISSING_SECTION).data)
        return false;
    void *handle = open_stand_in(soname);
    struct elf_symbols symbols = elf_symbols(file, SHT_DYNSYM);
    if (!handle)
        hw_message("%s needs a GPU, and this build of hostwarp has no stand-in for %s",
                   object->dlpi_name, soname);
    else if (!redirect_exports(object, &symbols, handle))
        hw_message("cannot redirect %s: %s", object->dlpi_name, strerror(errno));
    dlerror(); /* the program must not find an error of ours there */
    return true;
}
