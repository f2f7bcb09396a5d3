#include "base/demangle.h"

#include <dlfcn.h>
#include <stddef.h>

typedef char *demangler(const char *, char *, size_t *, int *);

/* Python opens its modules, and so their C++ library, outside the global scope. */
static demangler *find_demangler(void)
{
    void *found = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    void *library = found ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    found = library ? dlsym(library, "__cxa_demangle") : found;
    dlerror(); /* the program must not find an error of ours there */
    return (demangler *)found;
}

char *demangle(const char *name)
{
    static demangler *_Atomic known;
    if (name[0] != '_')
        return NULL;
    if (!known)
        known = find_demangler();
    int status = 0;
    return known ? known(name, NULL, NULL, &status) : NULL;
}
