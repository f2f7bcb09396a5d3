/* From the host's names for kernels and variables to the device's. */
#include "emu/device/lock.h"
#include "runtime/api.h"
#include "runtime/kernel_settings.h"
#include "runtime/resolve.h"

static enum status find_kernel(const void *function, struct symbol **symbol)
{
    if (!function)
        return refuse(ST_INVALID_FUNCTION, "the kernel is NULL");
    *symbol = registry_find(function);
    if (!*symbol || (*symbol)->kind != SYMBOL_KERNEL)
        return refuse(ST_INVALID_HANDLE, "%p is not a kernel", function);
    return ST_OK;
}

enum status resolve_kernel(const struct call *call, const void *function,
                           struct emu_kernel **kernel)
{
    EMU_ASSERT_LOCKED();
    struct symbol *symbol = NULL;
    struct emu_module *module = NULL;
    TRY(find_kernel(function, &symbol));
    enum status status = binary_module(symbol->binary, call->context, symbol->name, &module);
    /* CUB asks about a kernel first, and does not launch if that fails. */
    if (status == ST_NO_KERNEL_IMAGE || status == ST_INVALID_PTX)
        failure_log("cannot load %s", symbol->name);
    TRY(status);
    if (!symbol->entry) {
        const struct ptx_function *entry = ptx_find_function(module->library->ptx, symbol->name);
        if (!entry || !entry->is_kernel || !entry->defined)
            return report_failure(
                ST_NO_KERNEL_IMAGE,
                "cannot load %s: the program has no PTX for it; rebuild every part of it "
                "under `hostwarp build`",
                symbol->name);
        symbol->entry = entry;
    }
    TRY(emu_module_kernel(module, symbol->entry, kernel));
    kernel_inherit_settings(symbol, *kernel);
    return ST_OK;
}

static bool is_our_limit(const void *function, enum status status)
{
    const struct symbol *symbol = registry_find(function);
    /* A program that has ignored a failed load launches a handle that was never set. The load
     * itself is not sticky, because others go on to load their PTX. */
    if (!symbol)
        return emu_lacked_code;
    if (status == ST_NO_KERNEL_IMAGE)
        return !symbol->binary->library->card_refuses;
    return status == ST_INVALID_PTX || status == ST_NOT_SUPPORTED;
}

enum status resolve_kernel_to_run(const struct call *call, const void *function,
                                  struct emu_kernel **kernel)
{
    EMU_ASSERT_LOCKED();
    enum status status = resolve_kernel(call, function, kernel);
    if (status != ST_OK && is_our_limit(function, status))
        return emu_launch_abandon(call->context, status);
    return status;
}

/* An allocation is padded where its variable needs more alignment than the heap gives. */
static bool is_start(const struct emu_allocation *allocation, const void *address)
{
    uintptr_t at = (uintptr_t)address, alignment = at & -at;
    return at - (uintptr_t)allocation->base < alignment && alignment >= EMU_HEAP_ALIGN;
}

/* A managed variable has no twin: the host names it by its real address. */
static enum status resolve_managed(const void *symbol, void **address, size_t *size)
{
    const struct emu_allocation *allocation = emu_memory_find(symbol);
    if (!allocation || allocation->kind != EMU_MEMORY_MANAGED || !allocation->internal ||
        !is_start(allocation, symbol))
        return refuse(ST_INVALID_SYMBOL, "%p is not a device variable", symbol);
    *address = (void *)symbol;
    *size = (size_t)(allocation->base + allocation->size - (const char *)symbol);
    return ST_OK;
}

enum status resolve_variable(const struct call *call, const void *symbol, void **address,
                             size_t *size)
{
    EMU_ASSERT_LOCKED();
    struct symbol *found = registry_find(symbol);
    if (!found || found->kind == SYMBOL_KERNEL)
        return resolve_managed(symbol, address, size);
    struct emu_module *module = NULL;
    TRY(binary_module(found->binary, call->context, found->name, &module));
    return emu_module_variable(module, found->name, address, size) == ST_OK ? ST_OK
                                                                            : ST_INVALID_SYMBOL;
}

enum status resolve_variable_part(const struct call *call, const void *symbol, size_t offset,
                                  size_t count, void **address)
{
    EMU_ASSERT_LOCKED();
    size_t size = 0;
    TRY(resolve_variable(call, symbol, address, &size));
    if (offset > size || count > size - offset)
        return refuse(ST_INVALID_VALUE, "the variable has only %zu bytes", size);
    *address = (char *)*address + offset;
    return ST_OK;
}

enum status impl_cudaGetSymbolAddress(struct call *call, void **devPtr, const void *symbol)
{
    REQUIRE(devPtr);
    size_t size = 0;
    return resolve_variable(call, symbol, devPtr, &size);
}

enum status impl_cudaGetSymbolSize(struct call *call, size_t *size, const void *symbol)
{
    REQUIRE(size);
    void *address = NULL;
    return resolve_variable(call, symbol, &address, size);
}

enum status impl_cudaGetKernel(struct call *call, cudaKernel_t *kernelPtr,
                               const void *entryFuncAddr)
{
    REQUIRE(kernelPtr);
    struct symbol *symbol = NULL;
    if (find_kernel(entryFuncAddr, &symbol) != ST_OK)
        return ST_INVALID_FUNCTION;
    return symbol_handle(symbol, (void **)kernelPtr);
}

enum status impl_cudaGetFuncBySymbol(struct call *call, cudaFunction_t *functionPtr,
                                     const void *symbolPtr)
{
    struct emu_kernel *kernel = NULL;
    TRY(impl_cudaGetKernel(call, (cudaKernel_t *)functionPtr, symbolPtr));
    return resolve_kernel(call, symbolPtr, &kernel);
}
