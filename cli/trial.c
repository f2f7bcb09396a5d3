#include "cli/trial.h"

#include "cli/layout.h"
#include "include/cuda_abi.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { THREADS = 64 };

static const char squares_ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                                  ".visible .entry squares(.param .u64 out) {\n"
                                  "  .reg .u32 %i, %square;\n"
                                  "  .reg .u64 %address;\n"
                                  "  mov.u32 %i, %tid.x;\n"
                                  "  mul.lo.u32 %square, %i, %i;\n"
                                  "  ld.param.u64 %address, [out];\n"
                                  "  mad.wide.u32 %address, %i, 4, %address;\n"
                                  "  st.u32 [%address], %square;\n"
                                  "  ret;\n"
                                  "}\n";

/* Calls a function of `runtime`, whose parameters have the arguments' types. */
#define CALL(name, parameters, ...) \
    (*step = #name, ((cudaError_t(*) parameters)dlsym(runtime, #name))(__VA_ARGS__))

static cudaError_t launch_squares(void *runtime, unsigned **out, const char **step)
{
    void *library = NULL, *kernel = NULL;
    cudaError_t error = CALL(cudaMallocManaged, (unsigned **, size_t, unsigned), out,
                             THREADS * sizeof(**out), cudaMemAttachGlobal);
    if (!error)
        error = CALL(cudaLibraryLoadData,
                     (void **, const void *, void *, void *, unsigned, void *, void *, unsigned),
                     &library, squares_ptx, NULL, NULL, 0, NULL, NULL, 0);
    if (!error)
        error = CALL(cudaLibraryGetKernel, (void **, void *, const char *), &kernel, library,
                     "squares");
    if (!error)
        error = CALL(cudaLaunchKernel, (void *, dim3, dim3, void **, size_t, void *), kernel,
                     (dim3){1, 1, 1}, (dim3){THREADS, 1, 1}, (void *[]){(void *)out}, 0, NULL);
    return error ? error : CALL(cudaDeviceSynchronize, (void), );
}

char *trial_run(void)
{
    text_set_variable("HOSTWARP_DEBUG", "compile,no-cache"); /* so that the compiler has to run */
    const struct words *folders = &layout_find()->stand_in_folders;
    char *path = text_format("%s/libcudart.so.13", folders->count ? folders->items[0] : "");
    void *runtime = dlopen(path, RTLD_NOW);
    free(path);
    if (!runtime)
        return text_format("%s", dlerror());

    unsigned *squares = NULL;
    const char *step = NULL;
    cudaError_t error = launch_squares(runtime, &squares, &step);
    if (error) {
        const char *(*name_of)(cudaError_t) = dlsym(runtime, "cudaGetErrorName");
        return text_format("%s gave %s", step, name_of(error));
    }
    for (unsigned i = 0; i < THREADS; i++) {
        if (squares[i] != i * i)
            return text_format("the square of %u came out as %u", i, squares[i]);
    }
    return NULL;
}
