/* The calls that a compiler's constructors make. They only take notes, so that a program starts at
 * once: its PTX is read when something in it is first used. */
#include "emu/device/handle.h"
#include "emu/device/lock.h"
#include "ptx/fatbin.h"
#include "runtime/api.h"
#include "runtime/registry.h"

#include <stdlib.h>

void **impl___cudaRegisterFatBinary(void *fatCubin)
{
    emu_lock();
    struct binary *binary = binary_create(fatCubin, PTX_FATBIN_UNBOUNDED);
    void **handle = binary ? (void **)binary->handle : NULL;
    emu_unlock();
    if (!handle)
        hw_message("cannot register the program's device code: out of memory");
    return handle;
}

/* There is nothing to finish. */
void impl___cudaRegisterFatBinaryEnd(void **handle)
{
}

void impl___cudaUnregisterFatBinary(void **handle)
{
    /* A signal handler has called `exit`, and the call that it interrupted may be using the code.
     */
    if (emu_lock_is_held || thread_state.calls)
        return;
    emu_lock();
    struct binary *binary = emu_handle_find(EMU_HANDLE_LIBRARY, (void *)handle);
    if (binary && !emu_forked())
        binary_destroy(binary);
    emu_unlock();
}

static void add(void **handle, enum symbol_kind kind, const void *host, const char *name,
                size_t size)
{
    emu_lock();
    struct binary *binary = emu_handle_find(EMU_HANDLE_LIBRARY, (void *)handle);
    struct symbol *symbol = binary ? binary_add(binary, kind, host, name) : NULL;
    if (symbol)
        symbol->size = size;
    else if (binary)
        hw_message("cannot register %s: out of memory", name);
    emu_unlock();
}

void impl___cudaRegisterFunction(void **handle, const void *hostFun, const char *deviceFun,
                                 const char *deviceName)
{
    add(handle, SYMBOL_KERNEL, hostFun, deviceName, 0);
}

void impl___cudaRegisterVar(void **handle, const void *hostVar, const char *deviceAddress,
                            const char *deviceName)
{
    add(handle, SYMBOL_VARIABLE, hostVar, deviceName, 0);
}

void impl___cudaRegisterManagedVar(void **handle, void **hostVarPtrAddress,
                                   const char *deviceAddress, const char *deviceName, int ext,
                                   size_t size)
{
    add(handle, SYMBOL_MANAGED, (void *)hostVarPtrAddress, deviceName, size);
}

/* The host code uses a managed variable whatever we return. If the variable cannot be had, it gets
 * plain memory, so that the program lives to see the error of its next call. */
static enum status bind_managed(struct binary *binary, const struct emu_module *module,
                                enum status status)
{
    for (const struct symbol *symbol = LIST_FIRST(&binary->symbols); symbol;
         symbol = LIST_NEXT(symbol, link)) {
        if (symbol->kind != SYMBOL_MANAGED)
            continue;
        void **pointer = (void **)symbol->host;
        void *address = NULL;
        size_t size = 0;
        if (module && emu_module_variable(module, symbol->name, &address, &size) != ST_OK)
            status = ST_INVALID_SYMBOL;
        if (!address && !*pointer)
            *pointer = calloc(1, symbol->size);
        else if (address && *pointer != address)
            *pointer = address;
    }
    return status;
}

/* Called before the host first touches a managed variable. */
char impl___cudaInitModule(void **handle)
{
    struct call call;
    enum status status = call_begin(&call, "__cudaInitModule", ABI_13, CONTEXT | UNRECORDED);
    struct binary *binary = emu_handle_find(EMU_HANDLE_LIBRARY, (void *)handle);
    struct emu_module *module = NULL;
    if (binary && status == ST_OK)
        status = binary_module(binary, call.context, "a managed variable", &module);
    binary = emu_handle_find(EMU_HANDLE_LIBRARY, (void *)handle);
    status = binary ? bind_managed(binary, module, status) : ST_INVALID_HANDLE;
    return (char)(call_end(&call, status) == cudaSuccess);
}
