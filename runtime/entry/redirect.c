#include "runtime/entry/redirect.h"

#include "base/x86/jump.h"
#include "runtime/call.h"
#include "runtime/entry/lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* The addresses in the file from the first function that we know to the end of the last. */
struct span {
    Elf64_Addr start, end;
};

/* A function of a toolkit that is newer than our table. */
struct unknown_function {
    struct unknown_function *next;
    atomic_bool reported;
    char name[];
};

static cudaError_t call_unknown(struct unknown_function *function)
{
    return call_missing(function->name, &function->reported);
}

/* The records outlive their library, so a library that is loaded again finds its own. The dynamic
 * loader's lock guards the list. */
static struct unknown_function *unknown_function_named(const char *name)
{
    static struct unknown_function *all;
    struct unknown_function *function = all;
    while (function && strcmp(function->name, name) != 0)
        function = function->next;
    size_t size = strlen(name) + 1;
    if (!function && (function = calloc(1, sizeof(*function) + size))) {
        memcpy(function->name, name, size);
        function->next = all;
        all = function;
    }
    return function;
}

/* NULL unless the symbol is a function that is named like the runtime's. */
static const char *runtime_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol)
{
    const char *name = elf_symbol_name(symbols, symbol);
    return elf_defines_function(symbol) && copy_is_runtime_name(name) ? name : NULL;
}

/* Some functions are shorter than a jump, but the padding before the next one has room. */
static bool has_room(const struct elf_symbols *symbols, const Elf64_Sym *symbol, size_t size)
{
    for (size_t i = 0; symbol->st_size < size && i < symbols->count; i++) {
        const Elf64_Sym *other = &symbols->items[i];
        if (other->st_value > symbol->st_value && other->st_value < symbol->st_value + size &&
            elf_defines_function(other))
            return false;
    }
    return true;
}

static struct span find_span(const struct cudart_copy *copy)
{
    struct span span = {UINT64_MAX, 0};
    for (size_t i = 0; i < copy->symbols.count; i++) {
        const Elf64_Sym *symbol = &copy->symbols.items[i];
        const char *name = runtime_name(&copy->symbols, symbol);
        /* nvcc 11 and 12 give each of the program's units a local function of this name, which may
         * call the per-thread form. The runtime's own lies well inside the span. */
        if (name && strcmp(name, "cudaLaunchKernel") != 0 &&
            hostwarp_private_lookup(name, copy->abi)) {
            span.start = MIN(span.start, symbol->st_value);
            span.end = MAX(span.end, symbol->st_value + MAX(symbol->st_size, sizeof(struct jump)));
        }
    }
    return span;
}

static bool is_code(const struct dl_phdr_info *object, struct span span)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_vaddr <= span.start && span.start < span.end &&
            span.end <= segment->p_vaddr + segment->p_memsz)
            return true;
    }
    return false;
}

static bool protect(const struct dl_phdr_info *object, struct span span, int right)
{
    if (!is_code(object, span)) {
        errno = ENOEXEC;
        return false;
    }
    uintptr_t first_page = (object->dlpi_addr + span.start) & -(uintptr_t)getpagesize();
    size_t size = object->dlpi_addr + span.end - first_page;
    return mprotect((void *)first_page, size, PROT_READ | right) == 0;
}

static void redirect_function(void *code, const struct cudart_copy *copy, const Elf64_Sym *symbol,
                              const char *name)
{
    runtime_function *ours = hostwarp_private_lookup(name, copy->abi);
    if (ours && has_room(&copy->symbols, symbol, sizeof(struct jump))) {
        *(struct jump *)code = jump_to(ours);
        return;
    }
    struct unknown_function *unknown = NULL;
    if (symbol->st_size >= sizeof(struct jump_with_argument) &&
        (unknown = unknown_function_named(name)))
        *(struct jump_with_argument *)code =
            jump_with_first((runtime_function *)call_unknown, unknown);
}

bool redirect_copy(const struct dl_phdr_info *object, const struct cudart_copy *copy)
{
    /* The runtime is one object file, so its code is in one piece. A cudaName inside the span is
     * the runtime's even if we do not know it; one outside is the program's own. */
    struct span span = find_span(copy);
    if (!protect(object, span, PROT_WRITE))
        return false;
    for (size_t i = 0; i < copy->symbols.count; i++) {
        const Elf64_Sym *symbol = &copy->symbols.items[i];
        if (symbol->st_value < span.start || symbol->st_value >= span.end)
            continue;
        const char *name = runtime_name(&copy->symbols, symbol);
        if (name)
            redirect_function((void *)(object->dlpi_addr + symbol->st_value), copy, symbol, name);
    }
    return protect(object, span, PROT_EXEC);
}

bool redirect_exports(const struct dl_phdr_info *object, const struct elf_symbols *symbols,
                      void *handle)
{
    struct span span = {UINT64_MAX, 0};
    for (size_t i = 0; i < symbols->count; i++) {
        if (elf_defines_function(&symbols->items[i])) {
            span.start = MIN(span.start, symbols->items[i].st_value);
            span.end = MAX(span.end, symbols->items[i].st_value + sizeof(struct jump));
        }
    }
    if (!protect(object, span, PROT_WRITE))
        return false;
    for (size_t i = 0; i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->items[i];
        void *ours =
            elf_defines_function(symbol) ? dlsym(handle, elf_symbol_name(symbols, symbol)) : NULL;
        if (ours && has_room(symbols, symbol, sizeof(struct jump)))
            *(struct jump *)(object->dlpi_addr + symbol->st_value) =
                jump_to((runtime_function *)ours);
    }
    return protect(object, span, PROT_EXEC);
}
