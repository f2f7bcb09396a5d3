/* Takes over each copy of NVIDIA's runtime in the process before that object's constructors, which
 * register its kernels, can run.
 *
 * libhostwarp.so exports no cuda* symbol. A static copy would ignore it, and callers built with
 * different toolkits need different functions for one name. A real libcudart.so, which an RPATH
 * can still bring in, is redirected like a static copy. */
#include "base/debug.h"
#include "runtime/compilers/hooks.h"
#include "runtime/compilers/xla.h"
#include "runtime/entry/device_node.h"
#include "runtime/entry/next.h"
#include "runtime/entry/overwrite.h"
#include "runtime/entry/python.h"
#include "runtime/entry/redirect.h"
#include "runtime/entry/stand_in.h"

#include <errno.h>
#include <string.h>
#include <sys/gmon.h>

static bool program_examined;

struct search {
    uintptr_t address; /* in the object wanted, or 0 for the program */
    struct dl_phdr_info found;
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    bool wanted = search->address == 0; /* the program comes first */
    for (size_t i = 0; i < object->dlpi_phnum && !wanted; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        wanted = segment->p_type == PT_LOAD &&
                 search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    }
    if (wanted)
        search->found = *object;
    return wanted;
}

/* The file at a path may have been replaced since it was loaded. */
static bool is_loaded_from(const struct dl_phdr_info *object, const struct elf_file *file)
{
    size_t size = object->dlpi_phnum * sizeof(Elf64_Phdr), offset = file->header->e_phoff;
    return offset <= file->bytes.size && size <= file->bytes.size - offset &&
           memcmp(file->bytes.data + offset, object->dlpi_phdr, size) == 0;
}

static void take_over(const struct dl_phdr_info *object, const struct elf_file *file)
{
    const char *name = *object->dlpi_name ? object->dlpi_name : program_invocation_name;
    if (stand_in_replace(object, file))
        return;
    struct cudart_copy copy = copy_find(file);
    /* Many a library is loaded and never called. If one is, the driver gives the message. */
    if (copy.kind == COPY_STRIPPED && *object->dlpi_name)
        return;
    if (copy_obstacle(copy.kind))
        hw_message("%s %s", name, copy_obstacle(copy.kind));
    else if (copy.kind != COPY_NONE && !redirect_copy(object, &copy))
        hw_message("cannot redirect the CUDA runtime in %s: %s; rebuild it with -cudart shared",
                   name, strerror(errno));
}

/* A program that is linked with -pg exports a __gmon_start__, which would hide ours from the
 * libraries that it opens. The dynamic loader passes over a symbol whose value is 0. */
static void withdraw_gmon_start(const struct dl_phdr_info *program, const struct elf_file *file)
{
    struct elf_symbols symbols = elf_symbols(file, SHT_DYNSYM);
    Elf64_Sym *loaded = (Elf64_Sym *)(program->dlpi_addr + elf_section_address(file, ".dynsym"));
    for (size_t i = 0; i < symbols.count; i++)
        if (elf_defines_function(&symbols.items[i]) &&
            strcmp(elf_symbol_name(&symbols, &symbols.items[i]), "__gmon_start__") == 0 &&
            !overwrite_word(program, (uintptr_t)&loaded[i].st_value, 0))
            hw_message("cannot redirect the libraries that %s opens: %s; link it without -pg",
                       program_invocation_name, strerror(errno));
}

/* The full symbol table is not loaded, so it is read from the file. False if that is not there. */
static bool examine(const struct dl_phdr_info *object, const char *path)
{
    struct elf_bytes bytes;
    if (!elf_map(path, &bytes))
        return false;
    struct elf_file file;
    bool same = elf_open(&file, bytes) && is_loaded_from(object, &file);
    if (same && !*object->dlpi_name)
        withdraw_gmon_start(object, &file);
    if (same) {
        take_over(object, &file);
        compilers_hook(object, &file);
        xla_set_defaults(object, &file);
        device_node_offer(object);
        if (!*object->dlpi_name || *elf_soname(&file))
            python_notice(*object->dlpi_name ? elf_soname(&file) : "");
    }
    elf_unmap(bytes);
    return same;
}

/* The C library's start files give every shared object an _init that calls this weak symbol, meant
 * for gprof. That happens after relocation and before the object's constructors, whether it was
 * linked or opened. Wrapping dlopen could not act between the two, and would make us the caller
 * whose RUNPATH is searched. */
__attribute__((visibility("default"))) void __gmon_start__(void)
{
    int saved = errno;
    struct search search = {.address = (uintptr_t)__builtin_return_address(0)};
    if (dl_iterate_phdr(visit_object, &search) && *search.found.dlpi_name)
        examine(&search.found, search.found.dlpi_name);
    errno = saved;
}

/* A program cannot be left to that hook: its linker may have resolved the weak symbol to nothing.
 * Our constructor runs before the program's. */
__attribute__((constructor)) static void examine_program(void)
{
    if (program_examined)
        return;
    program_examined = true;
    int saved = errno;
    struct search search = {0};
    /* After `ld.so PROGRAM`, /proc/self/exe is the loader. */
    if (dl_iterate_phdr(visit_object, &search) && !examine(&search.found, "/proc/self/exe"))
        examine(&search.found, program_invocation_name);
    errno = saved;
}

static int examine_library(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    if (*object->dlpi_name)
        examine(object, object->dlpi_name);
    return 0;
}

DEFINE_NEXT(__monstartup)

/* Under -pg, the libraries that are loaded at the start are already bound to the program's own
 * __gmon_start__. That calls this function once, before the first library's constructors. */
WRAPPER void __monstartup(unsigned long lowpc, unsigned long highpc)
{
    int saved = errno;
    if (!program_examined) {
        examine_program();
        dl_iterate_phdr(examine_library, NULL);
    }
    errno = saved;
    next___monstartup()(lowpc, highpc);
}
