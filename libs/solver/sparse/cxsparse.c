#include "libs/solver/sparse/cxsparse.h"

#include "base/debug.h"

#include <dlfcn.h>
#include <pthread.h>

static struct cxsparse for_reals, for_complexes;
static bool is_loaded;

/* It is opened, not linked, so that the dense routines do not need it. */
static void load(void)
{
    void *library = dlopen("libcxsparse.so.4", RTLD_NOW) ?: dlopen("libcxsparse.so.3", RTLD_NOW);
    is_loaded = library;
#define FIND(result, name, ...)                                                   \
    is_loaded = is_loaded && (for_reals.name = dlsym(library, "cs_di_" #name)) && \
                (for_complexes.name = dlsym(library, "cs_ci_" #name));
    CXSPARSE_FUNCTIONS(FIND)
    if (!is_loaded)
        hw_message("cuSOLVER's sparse solvers need CXSparse (install libsuitesparse-dev): %s",
                   dlerror());
}

const struct cxsparse *cxsparse_for(enum number_type type)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !is_loaded ? NULL : number_is_complex(type) ? &for_complexes : &for_reals;
}
