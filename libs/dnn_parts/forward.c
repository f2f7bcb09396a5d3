/* cuDNN's sub-libraries, such as libcudnn_ops.so.9. Each function jumps to its namesake in the
 * libcudnn.so.9 beside it, so that there is one state, whichever of them a program links. */
#include "base/x86/jump.h"
#include "libs/dnn/status.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static int not_loaded(void)
{
    return DNN_SUBLIBRARY_LOADING_FAILED;
}

/* A jump passes on any arguments, which no call in C can do. */
#define SERVED(name)                                                   \
    __attribute__((used)) void *target_of_##name = (void *)not_loaded; \
    JUMP_DEFINE(".text", #name, "target_of_" #name);
#define LACKING(name) STAND_IN_MISSING(name, DNN_NOT_SUPPORTED)
#include "libs/dnn/exports.def"

static const struct {
    const char *name;
    void **target;
} jumps[] = {
#define SERVED(name) {#name, &target_of_##name},
#define LACKING(name)
#include "libs/dnn/exports.def"
};

__attribute__((constructor)) static void find_targets(void)
{
    Dl_info self;
    if (!dladdr(jumps, &self))
        return;
    char path[PATH_MAX];
    const char *slash = strrchr(self.dli_fname, '/');
    snprintf(path, sizeof path, "%.*slibcudnn.so.9", slash ? (int)(slash + 1 - self.dli_fname) : 0,
             self.dli_fname);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        hw_message("%s needs the stand-in for cuDNN: %s", self.dli_fname, dlerror());
    for (size_t i = 0; library && i < COUNT_OF(jumps); i++)
        *jumps[i].target = dlsym(library, jumps[i].name) ?: *jumps[i].target;
}
