/* Device code that a program loads itself. The rows leave out the options of the two loading calls,
 * which are all hints to NVIDIA's compiler and loader. */
#include "runtime/library.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "ptx/fatbin.h"
#include "runtime/api.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static enum status load(cudaLibrary_t *library, const void *image, size_t size, const char *what,
                        struct ptx_error *error)
{
    struct binary *binary = binary_create(image, size);
    if (!binary)
        return ST_NO_MEMORY;
    binary->library->error = error;
    enum status status = emu_library_parse(binary->library, what);
    binary->library->error = NULL;
    if (status == ST_OK)
        *library = binary->handle;
    else
        binary_destroy(binary);
    return status;
}

enum status library_load(cudaLibrary_t *library, const void *image, struct ptx_error *error)
{
    EMU_ASSERT_LOCKED();
    REQUIRE(library);
    REQUIRE(image);
    return load(library, image, PTX_FATBIN_UNBOUNDED, "a module", error);
}

enum status impl_cudaLibraryLoadData(struct call *call, cudaLibrary_t *library, const void *code)
{
    return library_load(library, code, NULL);
}

/* With a zero after it. The caller frees `*bytes`, whatever the result. */
static enum status read_whole(int file, char **bytes, size_t *size)
{
    struct stat about;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return ST_FILE_NOT_FOUND;
    if (!(*bytes = calloc(1, (size_t)about.st_size + 1)))
        return ST_NO_MEMORY;
    for (ssize_t count = 0; *size < (size_t)about.st_size; *size += (size_t)count)
        if ((count = read(file, *bytes + *size, (size_t)about.st_size - *size)) <= 0)
            return ST_OPERATING_SYSTEM;
    return ST_OK;
}

enum status library_load_file(cudaLibrary_t *library, const char *path, struct ptx_error *error)
{
    EMU_ASSERT_LOCKED();
    REQUIRE(library);
    REQUIRE(path);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return refuse(ST_FILE_NOT_FOUND, "cannot open %s", path);
    char *bytes = NULL;
    size_t size = 0;
    enum status status = read_whole(file, &bytes, &size);
    close(file);
    if (status == ST_OK)
        status = load(library, bytes, size + 1, path, error);
    free(bytes);
    return status;
}

enum status impl_cudaLibraryLoadFromFile(struct call *call, cudaLibrary_t *library,
                                         const char *fileName)
{
    return library_load_file(library, fileName, NULL);
}

enum status library_find(cudaLibrary_t library, struct binary **binary)
{
    *binary = emu_handle_find(EMU_HANDLE_LIBRARY, library);
    if (!*binary || !(*binary)->library->ptx)
        return refuse(library ? ST_INVALID_HANDLE : ST_INVALID_VALUE, "%p is not a library",
                      (void *)library);
    return ST_OK;
}

enum status impl_cudaLibraryUnload(struct call *call, cudaLibrary_t library)
{
    struct binary *binary = NULL;
    TRY(library_find(library, &binary));
    binary_destroy(binary);
    return ST_OK;
}

static bool is_kernel(const struct ptx_function *function)
{
    return function && function->is_kernel && function->defined;
}

static enum status kernel_handle(struct binary *binary, const struct ptx_function *entry,
                                 cudaKernel_t *handle)
{
    struct symbol *symbol = LIST_FIRST(&binary->symbols);
    while (symbol && symbol->entry != entry)
        symbol = LIST_NEXT(symbol, link);
    if (!symbol && !(symbol = binary_add(binary, SYMBOL_KERNEL, NULL, entry->name)))
        return ST_NO_MEMORY;
    symbol->entry = entry;
    return symbol_handle(symbol, (void **)handle);
}

enum status impl_cudaLibraryGetKernel(struct call *call, cudaKernel_t *pKernel,
                                      cudaLibrary_t library, const char *name)
{
    REQUIRE(pKernel);
    REQUIRE(name);
    struct binary *binary = NULL;
    TRY(library_find(library, &binary));
    const struct ptx_function *entry = ptx_find_function(binary->library->ptx, name);
    if (!is_kernel(entry))
        return refuse(ST_NOT_FOUND, "the library has no kernel %s", name);
    return kernel_handle(binary, entry, pKernel);
}

enum status impl_cudaLibraryGetKernelCount(struct call *call, unsigned *count,
                                           cudaLibrary_t library)
{
    REQUIRE(count);
    struct binary *binary = NULL;
    TRY(library_find(library, &binary));
    const struct ptx_module *ptx = binary->library->ptx;
    *count = 0;
    for (uint32_t i = 0; i < ptx->function_count; i++)
        *count += is_kernel(ptx->functions[i]);
    return ST_OK;
}

enum status impl_cudaLibraryEnumerateKernels(struct call *call, cudaKernel_t *kernels,
                                             unsigned numKernels, cudaLibrary_t library)
{
    REQUIRE(kernels);
    struct binary *binary = NULL;
    TRY(library_find(library, &binary));
    const struct ptx_module *ptx = binary->library->ptx;
    for (uint32_t i = 0, count = 0; i < ptx->function_count && count < numKernels; i++)
        if (is_kernel(ptx->functions[i]))
            TRY(kernel_handle(binary, ptx->functions[i], &kernels[count++]));
    return ST_OK;
}

static enum status get_variable(const struct call *call, cudaLibrary_t library, const char *name,
                                bool managed, void **address, size_t *size)
{
    REQUIRE(name);
    if (!address && !size)
        return refuse(ST_INVALID_VALUE, "neither the address nor the size is wanted");
    struct binary *binary = NULL;
    struct emu_module *module = NULL;
    TRY(library_find(library, &binary));
    TRY(binary_module(binary, call->context, name, &module));
    if (is_kernel(ptx_find_function(module->library->ptx, name)))
        return refuse(ST_INVALID_VALUE, "%s is a kernel", name);
    void *unwanted_address = NULL;
    size_t unwanted_size = 0;
    TRY(emu_module_variable(module, name, address ? address : &unwanted_address,
                            size ? size : &unwanted_size));
    if (managed && !ptx_find_variable(module->library->ptx, name)->managed)
        return refuse(ST_NOT_FOUND, "%s is not managed", name);
    return ST_OK;
}

enum status impl_cudaLibraryGetGlobal(struct call *call, void **dptr, size_t *bytes,
                                      cudaLibrary_t library, const char *name)
{
    return get_variable(call, library, name, false, dptr, bytes);
}

enum status impl_cudaLibraryGetManaged(struct call *call, void **dptr, size_t *bytes,
                                       cudaLibrary_t library, const char *name)
{
    return get_variable(call, library, name, true, dptr, bytes);
}
