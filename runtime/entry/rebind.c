#include "runtime/entry/rebind.h"

#include "base/x86/elf.h"
#include "runtime/entry/overwrite.h"

#include <string.h>

/* An entry of the object's dynamic section, or 0. */
static uintptr_t dynamic_value(const struct dl_phdr_info *object, Elf64_Sxword tag)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *entry = (Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* The loader has added the base to such an entry, unless the section is read-only. */
static uintptr_t dynamic_address(const struct dl_phdr_info *object, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return value < object->dlpi_addr ? object->dlpi_addr + value : value;
}

Elf64_Sym *rebind_loaded_symbols(const struct dl_phdr_info *object)
{
    return (Elf64_Sym *)dynamic_address(object, DT_SYMTAB);
}

struct change {
    const char *name; /* or NULL for whatever is bound to `from` */
    uintptr_t from, to;
};

static bool rebind_table(const struct dl_phdr_info *object, Elf64_Sxword table_tag,
                         Elf64_Sxword size_tag, struct change change)
{
    const Elf64_Rela *table = (const Elf64_Rela *)dynamic_address(object, table_tag);
    const Elf64_Sym *symbols = rebind_loaded_symbols(object);
    const char *names = (const char *)dynamic_address(object, DT_STRTAB);
    size_t count = dynamic_value(object, size_tag) / sizeof *table;
    bool ok = true;
    for (size_t i = table_tag == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0; i < count;
         i++) {
        uintptr_t slot = object->dlpi_addr + table[i].r_offset;
        if (elf_stores_address(ELF64_R_TYPE(table[i].r_info)) && slot % sizeof slot == 0 &&
            (change.name
                 ? strcmp(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name, change.name) == 0
                 : *(const uintptr_t *)slot == change.from))
            ok &= overwrite_word(object, slot, change.to);
    }
    return ok;
}

static bool rebind(const struct dl_phdr_info *object, struct change change)
{
    return rebind_table(object, DT_JMPREL, DT_PLTRELSZ, change) &&
           rebind_table(object, DT_RELA, DT_RELASZ, change);
}

bool rebind_address(const struct dl_phdr_info *object, uintptr_t from, uintptr_t to)
{
    return rebind(object, (struct change){.from = from, .to = to});
}

bool rebind_name(const struct dl_phdr_info *object, const char *name, uintptr_t to)
{
    return rebind(object, (struct change){.name = name, .to = to});
}
