/* Clients open these libraries by their full paths, so no stand-in on the search path would be
 * found. Instead we change the loaded library's symbol table, which dlsym and lazy binding read,
 * and the slots of the objects that are already bound to it. Its code stays as it is. */
#include "runtime/compilers/hooks.h"

#include "base/debug.h"
#include "base/x86/jump.h"
#include "runtime/entry/overwrite.h"
#include "runtime/entry/rebind.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_FUNCTIONS = 16 };

/* The original functions of one loaded library, and a stub for each that passes them to its hook.
 * The record is never freed, and cannot be written once it is in use. */
struct copy {
    const struct copy *next;
    uintptr_t base;
    runtime_function *originals[MAX_FUNCTIONS];
    struct jump_with_argument stubs[MAX_FUNCTIONS];
};

static const struct copy *copies; /* the dynamic loader's lock guards additions */

static bool is_named(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(symbol, "__", 2) != 0)
        return strcmp(symbol, name) == 0;
    return strncmp(symbol + 2, name, length) == 0 && symbol[2 + length] == '_';
}

/* The function's place in the library's list, or that list's length. */
static size_t index_of(const struct hooked_library *library, const struct elf_symbols *symbols,
                       const Elf64_Sym *symbol)
{
    size_t i = elf_defines_function(symbol) ? 0 : library->count;
    while (i < library->count &&
           !is_named(elf_symbol_name(symbols, symbol), library->functions[i].name))
        i++;
    return i;
}

struct rebinding {
    uintptr_t library, from, to;
    bool ok;
};

static int rebind_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct rebinding *rebinding = context;
    if (object->dlpi_addr != rebinding->library)
        rebinding->ok &= rebind_address(object, rebinding->from, rebinding->to);
    return 0;
}

static const struct copy *create_copy(const struct hooked_library *library, uintptr_t base,
                                      runtime_function *const *originals)
{
    struct copy *copy =
        mmap(NULL, sizeof *copy, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return NULL;
    *copy = (struct copy){.next = copies, .base = base};
    for (size_t i = 0; i < library->count; i++) {
        copy->originals[i] = originals[i];
        copy->stubs[i] = jump_with_sixth(library->functions[i].hook, copy->originals);
    }
    if (mprotect(copy, sizeof *copy, PROT_READ | PROT_EXEC) != 0)
        return NULL;
    __atomic_store_n(&copies, copy, __ATOMIC_RELEASE);
    return copy;
}

static bool divert(const struct hooked_library *library, const struct dl_phdr_info *object,
                   const struct elf_symbols *symbols, const struct copy *copy)
{
    Elf64_Sym *loaded = rebind_loaded_symbols(object);
    struct rebinding rebinding = {.library = object->dlpi_addr, .ok = true};
    for (size_t i = 0; i < symbols->count && rebinding.ok; i++) {
        size_t index = index_of(library, symbols, &symbols->items[i]);
        if (index == library->count || !library->functions[index].hook)
            continue;
        rebinding.from = object->dlpi_addr + symbols->items[i].st_value;
        rebinding.to = (uintptr_t)&copy->stubs[index];
        rebinding.ok = overwrite_word(object, (uintptr_t)&loaded[i].st_value,
                                      rebinding.to - object->dlpi_addr);
        dl_iterate_phdr(rebind_object, &rebinding);
    }
    return rebinding.ok;
}

static void hook_library(const struct hooked_library *library, const struct dl_phdr_info *object,
                         const struct elf_symbols *symbols)
{
    runtime_function *originals[MAX_FUNCTIONS + 1] = {0};
    for (size_t i = 0; i < symbols->count; i++)
        originals[index_of(library, symbols, &symbols->items[i])] =
            (runtime_function *)(object->dlpi_addr + symbols->items[i].st_value);
    for (size_t i = 0; i < library->count; i++)
        if (!originals[i])
            return; /* too old to make cubins, or only named alike */
    const struct copy *copy = create_copy(library, object->dlpi_addr, originals);
    if (!copy || !divert(library, object, symbols, copy))
        hw_message("cannot make the cubins of %s carry PTX: %s", object->dlpi_name,
                   strerror(errno));
}

void compilers_hook(const struct dl_phdr_info *object, const struct elf_file *file)
{
    const char *name = basename(object->dlpi_name);
    struct elf_symbols symbols = elf_symbols(file, SHT_DYNSYM);
    if (strncmp(name, "libnvrtc", strlen("libnvrtc")) == 0)
        hook_library(&nvrtc_library, object, &symbols);
    else if (strncmp(name, "libnvJitLink", strlen("libnvJitLink")) == 0)
        hook_library(&nvjitlink_library, object, &symbols);
}

bool compilers_hold(const void *address)
{
    Dl_info info;
    const struct copy *copy = __atomic_load_n(&copies, __ATOMIC_ACQUIRE);
    if (!copy || !dladdr(address, &info))
        return false;
    while (copy && copy->base != (uintptr_t)info.dli_fbase)
        copy = copy->next;
    return copy != NULL;
}
