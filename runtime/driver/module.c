/* Modules and libraries. Both are binaries of the registry, and one handle serves as a CUlibrary
 * and as its CUmodule in any context. A module that was loaded as one belongs to its context. */
#include "emu/stream/stream.h"
#include "runtime/driver/api.h"
#include "runtime/driver/jit_options.h"
#include "runtime/library.h"

static enum status load(cudaLibrary_t *library, const void *image, const char *path, unsigned count,
                        const CUjit_option *options, void **values)
{
    struct jit_options read;
    struct ptx_error error = {0};
    TRY(jit_options_read(&read, count, options, values));
    enum status status =
        path ? library_load_file(library, path, &error) : library_load(library, image, &error);
    jit_options_answer(&read, error.text);
    return status;
}

/* A library's own options only promise things that we do not need. */
enum status impl_cuLibraryLoadData(struct call *call, cudaLibrary_t *library, const void *image,
                                   const CUjit_option *options, void **values, unsigned count)
{
    return load(library, image, NULL, count, options, values);
}

enum status impl_cuLibraryLoadFromFile(struct call *call, cudaLibrary_t *library, const char *path,
                                       const CUjit_option *options, void **values, unsigned count)
{
    return load(library, NULL, path, count, options, values);
}

enum status impl_cuLibraryGetModule(struct call *call, cudaLibrary_t *module, cudaLibrary_t library)
{
    REQUIRE(module);
    struct binary *binary = NULL;
    struct emu_module *instance = NULL;
    TRY(library_find(library, &binary));
    TRY(binary_module(binary, call->context, "a library", &instance));
    *module = library;
    return ST_OK;
}

static enum status adopt(const struct call *call, cudaLibrary_t module)
{
    struct binary *binary = NULL;
    struct emu_module *instance = NULL;
    TRY(library_find(module, &binary));
    enum status status = binary_module(binary, call->context, "a module", &instance);
    if (status == ST_OK)
        binary_give_to(binary, call->context);
    else
        binary_destroy(binary);
    return status;
}

enum status impl_cuModuleLoadDataEx(struct call *call, cudaLibrary_t *module, const void *image,
                                    unsigned count, const CUjit_option *options, void **values)
{
    TRY(load(module, image, NULL, count, options, values));
    return adopt(call, *module);
}

enum status impl_cuModuleLoadData(struct call *call, cudaLibrary_t *module, const void *image)
{
    return impl_cuModuleLoadDataEx(call, module, image, 0, NULL, NULL);
}

enum status impl_cuModuleLoad(struct call *call, cudaLibrary_t *module, const char *path)
{
    TRY(load(module, NULL, path, 0, NULL, NULL));
    return adopt(call, *module);
}

static enum status find_module(cudaLibrary_t module, struct binary **binary)
{
    return module ? library_find(module, binary) : refuse(ST_INVALID_HANDLE, "the module is NULL");
}

enum status impl_cuModuleUnload(struct call *call, cudaLibrary_t module)
{
    struct binary *binary = NULL;
    TRY(find_module(module, &binary));
    if (!binary->context)
        return refuse(ST_NOT_PERMITTED, "a library's module is unloaded with the library");
    /* A fault that the wait meets is for the next call to report. */
    if (emu_context_synchronize(binary->context) == ST_NOT_PERMITTED)
        return ST_NOT_PERMITTED;
    TRY(find_module(module, &binary));
    binary_destroy(binary);
    return ST_OK;
}

enum status impl_cuModuleGetFunction(struct call *call, cudaKernel_t *function,
                                     cudaLibrary_t module, const char *name)
{
    struct binary *binary = NULL;
    TRY(find_module(module, &binary));
    return impl_cudaLibraryGetKernel(call, function, module, name);
}

enum status impl_cuModuleGetGlobal_v2(struct call *call, void **address, size_t *size,
                                      cudaLibrary_t module, const char *name)
{
    struct binary *binary = NULL;
    TRY(find_module(module, &binary));
    TRY(driver_enter(call, (CUcontext)binary->context));
    return impl_cudaLibraryGetGlobal(call, address, size, module, name);
}

/* A kernel is compiled at its first launch. */
enum status impl_cuModuleGetLoadingMode(struct call *call, int *mode)
{
    REQUIRE(mode);
    *mode = CU_MODULE_LAZY_LOADING;
    return ST_OK;
}
