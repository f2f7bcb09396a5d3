#include "runtime/registry.h"

#include "emu/device/handle.h"
#include "emu/device/lock.h"

#include <search.h>
#include <stdlib.h>

static void *by_host; /* a tsearch tree of symbols */
static LIST_HEAD(, binary) binaries;

static int compare_hosts(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct symbol *)left)->host;
    uintptr_t b = (uintptr_t)((const struct symbol *)right)->host;
    return (a > b) - (a < b);
}

struct binary *binary_create(const void *image, size_t size)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (binary && (binary->handle = emu_handle_create(EMU_HANDLE_LIBRARY, binary))) {
        if ((binary->library = emu_library_create(image, size))) {
            LIST_INSERT_HEAD(&binaries, binary, link);
            return binary;
        }
        emu_handle_release(binary->handle);
    }
    free(binary);
    return NULL;
}

struct symbol *binary_add(struct binary *binary, enum symbol_kind kind, const void *host,
                          const char *name)
{
    struct symbol *symbol = malloc(sizeof *symbol);
    if (!symbol)
        return NULL;
    *symbol = (struct symbol){.kind = kind, .host = host, .name = name, .binary = binary};
    struct symbol **first =
        host ? (struct symbol **)tsearch(symbol, &by_host, compare_hosts) : NULL;
    if (host && !first) {
        free(symbol);
        return NULL;
    }
    if (first && *first != symbol) {
        symbol->shadowed = (*first)->shadowed;
        (*first)->shadowed = symbol;
    }
    LIST_INSERT_HEAD(&binary->symbols, symbol, link);
    return symbol;
}

static void unlist(struct symbol *symbol)
{
    struct symbol **place = (struct symbol **)tfind(symbol, &by_host, compare_hosts);
    if (*place == symbol && !symbol->shadowed) {
        tdelete(symbol, &by_host, compare_hosts);
        return;
    }
    while (*place != symbol)
        place = &(*place)->shadowed;
    *place = symbol->shadowed;
}

void binary_destroy(struct binary *binary)
{
    EMU_ASSERT_LOCKED();
    for (struct symbol *symbol = LIST_FIRST(&binary->symbols), *next; symbol; symbol = next) {
        next = LIST_NEXT(symbol, link);
        if (symbol->host)
            unlist(symbol);
        emu_handle_release(symbol->handle);
        free(symbol->staged);
        free(symbol->settings);
        free(symbol);
    }
    LIST_REMOVE(binary, link);
    emu_handle_release(binary->handle);
    emu_context_disown(&binary->resource);
    emu_library_unload(binary->library);
    free(binary);
}

static void destroy_resource(struct emu_resource *resource)
{
    binary_destroy(EMU_CONTAINER(resource, struct binary, resource));
}

void binary_give_to(struct binary *binary, struct emu_context *context)
{
    binary->context = context;
    emu_context_own(context, &binary->resource, destroy_resource);
}

enum status binary_module(struct binary *binary, struct emu_context *context, const char *wanted,
                          struct emu_module **module)
{
    EMU_ASSERT_LOCKED();
    if (binary->context && binary->context != context)
        return refuse(ST_INVALID_HANDLE, "%s belongs to another context", wanted);
    TRY(emu_library_parse(binary->library, wanted));
    return emu_module_get(binary->library, context, module);
}

struct symbol *registry_find(const void *key)
{
    struct symbol *symbol = emu_handle_find(EMU_HANDLE_SYMBOL, key);
    if (symbol)
        return symbol;
    struct symbol wanted;
    wanted.host = key;
    struct symbol **node = (struct symbol **)tfind(&wanted, &by_host, compare_hosts);
    return node ? *node : NULL;
}

enum status symbol_handle(struct symbol *symbol, void **handle)
{
    if (!symbol->handle && !(symbol->handle = emu_handle_create(EMU_HANDLE_SYMBOL, symbol)))
        return ST_NO_MEMORY;
    *handle = symbol->handle;
    return ST_OK;
}

enum status registry_name_kernel(const struct emu_kernel *kernel, void **function)
{
    struct binary *binary = LIST_FIRST(&binaries);
    while (binary && binary->library != kernel->module->library)
        binary = LIST_NEXT(binary, link);
    struct symbol *symbol = binary ? LIST_FIRST(&binary->symbols) : NULL;
    while (symbol && symbol->entry != kernel->entry)
        symbol = LIST_NEXT(symbol, link);
    if (!symbol)
        return refuse(ST_INVALID_FUNCTION, "the runtime has no name for %s", kernel->entry->name);
    *function = (void *)symbol->host;
    return symbol->host ? ST_OK : symbol_handle(symbol, function);
}
